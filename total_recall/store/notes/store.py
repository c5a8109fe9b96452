"""Where notes are kept: working memory, and a file per day in the archive."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date
from functools import partial
from pathlib import Path

from total_recall.core.text.encoding import read_or_skip, read_text
from total_recall.core.workspace.layout import Layout
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import Warn
from total_recall.store.notes.note import Note, parse_day
from total_recall.store.notes.notebook import add_lines, read_notes


def working_notes(paths: Layout, warn: Warn | None = None) -> list[Note]:
    """With `warn`, a refused file is named and has none."""
    path = paths.observations
    return read_notes(read_or_skip(path, warn) if warn else read_text(path))


def archive_files(paths: Layout) -> list[Path]:
    """Ours and the shell version's."""
    decayed = paths.memory / "archived-observations.md"
    return [*sorted(paths.archive.glob("*/*.md")), *([decayed] if decayed.exists() else [])]


def archived_notes(path: Path) -> list[Note]:
    return read_notes(read_text(path), parse_day(path.stem))


def add_to_working_memory(plan: Plan, paths: Layout, lines: list[tuple[date, str]]) -> None:
    if lines:
        plan.edit(paths.observations, partial(with_lines, lines=lines))
        plan.append(paths.seen_notes, "".join(f"Date: {day}\n{line}\n" for day, line in lines))


def with_lines(text: str, lines: list[tuple[date, str]]) -> str:
    return add_lines(text, lines, title="Observations Log")


def add_to_archive(plan: Plan, paths: Layout, lines: Iterable[tuple[date, str]]) -> None:
    by_day = defaultdict(list)
    for day, line in lines:
        by_day[day].append((day, line))
    for day, additions in by_day.items():
        path, title = paths.archived_notes(day), f"Archived Observations — {day}"
        read_text(path)  # with our lines in it, a refused file would have two encodings
        plan.edit(path, partial(add_lines, additions=additions, title=title))
        plan.growing.add(path)
