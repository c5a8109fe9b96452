"""The built-in rules of consolidation, for the reflector and for `dream`."""

from collections import Counter, defaultdict
from datetime import date

from total_recall.memory.reflector.consolidation import Consolidation
from total_recall.store.notes.notebook import Entry
from total_recall.store.notes.size import HEADER_TOKENS, by_project, line_tokens, visible_tokens
from total_recall.store.notes.succession import find_replaced
from total_recall.store.notes.tagging import tagged_lines
from total_recall.store.notes.worth import has_faded, is_expired, worth

# A project over its target goes down to this share of it, which leaves room for hooks.
_TRIMMED_SHARE = 0.9
# Where what must stay is over the target by itself, the other notes still get this share.
_LEAST_SHARE = 0.25


def tag_untagged(consolidation: Consolidation, today: date) -> int:
    entries = consolidation.untouched()
    return sum(consolidation.rewrite(entry, tagged_lines(entry, today)) for entry in entries)


def supersede_changed(consolidation: Consolidation) -> None:
    entries = {entry.note.id: entry for entry in consolidation.untouched()}
    replaced = find_replaced(entry.note for entry in entries.values())
    # Oldest first, so that in a chain of changes each is replaced by the next.
    for old in sorted((entries[id] for id in replaced), key=lambda entry: entry.note.said):
        consolidation.supersede(old, entries[replaced[old.note.id].id])


def merge_copies(consolidation: Consolidation) -> None:
    copies = defaultdict(list)
    for entry in consolidation.untouched():
        if not entry.children:
            copies[entry.note.meaning()].append(entry)
    for entries in copies.values():
        consolidation.merge(entries)


def archive_least_worth(consolidation: Consolidation, target_words: int, today: date) -> None:
    for entry in least_worth_first([*consolidation.hooks(), *consolidation.untouched()], today):
        if consolidation.words <= target_words:
            return
        consolidation.archive(entry)


def archive_outlived(consolidation: Consolidation, today: date) -> None:
    for entry in consolidation.untouched():
        if all(is_expired(note, today) or has_faded(note, today) for note in entry.notes):
            consolidation.archive(entry, "expired" if is_expired(entry.note, today) else "faded")


def archive_over_target(consolidation: Consolidation, target_tokens: int, today: date) -> None:
    """Hooks are not counted: they get the room that is left."""
    live = [entry for entry in consolidation.entries if not entry.note.is_hook]
    movable = {e.start for e in consolidation.untouched() if not consolidation.is_kept(e)}
    for entries in by_project(live).values():
        size = visible_tokens(entries)
        if size <= target_tokens:
            continue
        fixed = visible_tokens([entry for entry in entries if entry.start not in movable])
        is_reachable = fixed <= target_tokens
        goal = (
            target_tokens * _TRIMMED_SHARE if is_reachable else fixed + target_tokens * _LEAST_SHARE
        )
        days = Counter(entry.note.day for entry in entries)
        for entry in least_worth_first(entries, today):
            if size > goal and entry.start in movable and consolidation.archive(entry, "no-room"):
                days[entry.note.day] -= 1
                size -= line_tokens(entry.lines) + (0 if days[entry.note.day] else HEADER_TOKENS)


def least_worth_first(entries: list[Entry], today: date) -> list[Entry]:
    return sorted(entries, key=lambda entry: max(worth(note, today) for note in entry.notes))
