"""The operations that the built-in engine proposes."""

from collections import defaultdict
from datetime import date

from total_recall.observations.notebook import Entry
from total_recall.observations.succession import find_replaced
from total_recall.observations.worth import worth
from total_recall.reflector.consolidation import Consolidation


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
    def best(entry: Entry) -> float:
        return max(worth(note, today) for note in (entry.note, *entry.children))

    for entry in sorted(consolidation.untouched(), key=best):
        if consolidation.words <= target_words:
            return
        consolidation.archive(entry)
