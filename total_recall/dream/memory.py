"""All notes, live and archived, as they will be once a plan is committed."""

from collections.abc import Sequence
from functools import cached_property

from total_recall.observations import store
from total_recall.observations.note import Note
from total_recall.observations.notebook import read_notes
from total_recall.observations.succession import find_replaced
from total_recall.workspace.layout import Layout


class Memory:
    def __init__(self, paths: Layout, text: str, moved: Sequence[Note] = ()) -> None:
        """`text` is working memory, and `moved` are on their way from it to the archive."""
        self._paths = paths
        self._moved = moved
        self._working = [note for note in read_notes(text) if not note.is_hook]

    @cached_property
    def everything(self) -> list[Note]:
        files = sorted(self._paths.archive.glob("observations/*.md"))
        archived = [note for path in files for note in store.archived_notes(path)]
        return [*archived, *self._moved, *self._working]

    @cached_property
    def successors(self) -> dict[str, str]:
        """The id of each note that no longer holds, with the id of the one that replaced it."""
        found = {note.id: note.replaced_by for note in self.everything if note.replaced_by}
        found |= {id: note.id for id, note in self._replaced.items()}
        merged = {note.id: note.tags.get("merged_into", "") for note in self.everything}
        for id, into in merged.items():
            seen = {id}
            while into and into not in found and into not in seen:
                seen.add(into)
                into = merged.get(into, "")
            if into in found:
                found[id] = found[into]
        return found

    @cached_property
    def current(self) -> list[Note]:
        """The live notes that still hold, oldest first."""
        notes = (note for note in self._working if note.id not in self._replaced)
        return sorted(notes, key=lambda note: note.said)

    @cached_property
    def _replaced(self) -> dict[str, Note]:
        return find_replaced(self._working)
