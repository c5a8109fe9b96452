"""How much of working memory a reader sees. Comments do not count."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from total_recall.core.text.display import count_tokens
from total_recall.store.notes.note import split_tags
from total_recall.store.notes.notebook import Entry

HEADER_TOKENS = count_tokens("\nDate: 2031-04-08\n")


def line_tokens(lines: Iterable[str]) -> int:
    return sum(count_tokens(f"{split_tags(line)[0]}\n") for line in lines)


def visible_tokens(entries: Sequence[Entry]) -> int:
    days = {entry.note.day for entry in entries}
    return sum(line_tokens(entry.lines) for entry in entries) + HEADER_TOKENS * len(days)


def by_project(entries: Iterable[Entry]) -> dict[str, list[Entry]]:
    projects = defaultdict(list)
    for entry in entries:
        projects[entry.note.project].append(entry)
    return projects
