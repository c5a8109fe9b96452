"""The notes that a night looks at, live and archived, as they will be once a plan is committed."""

import re
from collections.abc import Sequence
from datetime import date, timedelta
from functools import cached_property
from pathlib import Path

from total_recall.core import limits
from total_recall.core.text.encoding import read_text
from total_recall.core.workspace.layout import Layout
from total_recall.store.notes import store
from total_recall.store.notes.note import DROPPED, Note, parse_day
from total_recall.store.notes.notebook import read_notes
from total_recall.store.notes.succession import find_replaced

# So that a night takes no longer after ten years than after one.
_RECENT = timedelta(days=limits.DREAM_DAYS)
_OF_LASTING_INTEREST = "replaced_by|merged_into|preference|reason=dropped"


class Memory:
    def __init__(self, paths: Layout, today: date, text: str, moved: Sequence[Note] = ()) -> None:
        """`text` is working memory, and `moved` are on their way from it to the archive."""
        self.recent_since = today - _RECENT
        self._files = sorted(paths.archive.glob("observations/*.md"))
        self._moved = moved
        self._working = [note for note in read_notes(text) if not note.is_hook]

    @cached_property
    def recent(self) -> list[Note]:
        """With all that were in working memory tonight, however old."""
        files = filter(self._is_recent, self._files)
        archived = [note for path in files for note in store.archived_notes(path)]
        return [*archived, *self._moved, *self._working]

    @cached_property
    def with_history(self) -> list[Note]:
        """Also the older notes that were replaced or merged, or that state a preference."""
        older = (path for path in self._files if not self._is_recent(path))
        return [*(note for path in older for note in _of_lasting_interest(path)), *self.recent]

    @cached_property
    def successors(self) -> dict[str, str]:
        """The id of each note that no longer holds, with the id of the one that replaced it."""
        found = {note.id: note.replaced_by for note in self.with_history if note.replaced_by}
        found |= {id: note.id for id, note in self._replaced.items()}
        merged = {note.id: note.tags.get("merged_into", "") for note in self.with_history}
        for id, into in merged.items():
            seen = {id}
            while into and into not in found and into not in seen:
                seen.add(into)
                into = merged.get(into, "")
            if into in found:
                found[id] = found[into]
        return found

    @cached_property
    def dropped(self) -> set[str]:
        return {note.id for note in self.with_history if note.tags.get("reason") == DROPPED}

    @cached_property
    def current(self) -> list[Note]:
        """The live notes that still hold, oldest first."""
        notes = (note for note in self._working if note.id not in self._replaced)
        return sorted(notes, key=lambda note: note.said)

    @cached_property
    def _replaced(self) -> dict[str, Note]:
        return find_replaced(self._working)

    def _is_recent(self, path: Path) -> bool:
        return (parse_day(path.stem) or date.max) >= self.recent_since


def _of_lasting_interest(path: Path) -> list[Note]:
    lines = read_text(path).split("\n")
    chosen = (line.strip() for line in lines if re.search(_OF_LASTING_INTEREST, line.lower()))
    return read_notes("\n".join(chosen), parse_day(path.stem))
