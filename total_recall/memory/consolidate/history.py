"""The notes that a night looks at, and what a replaced one means for the persona and nodes."""

import re
from collections.abc import Iterable, Sequence
from datetime import date, timedelta
from functools import cached_property, partial
from pathlib import Path

from total_recall.core import limits
from total_recall.core.text.encoding import read_text
from total_recall.core.workspace.home import Layout
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.projects import GLOBAL
from total_recall.store.notes.note import DROPPED, Note, parse_day
from total_recall.store.notes.notebook import archived_notes, key, read_notes, statement
from total_recall.store.notes.persona import changed_persona, is_as_written, persona_line
from total_recall.store.notes.succession import find_replaced
from total_recall.store.vault.admission import VaultTransaction
from total_recall.store.vault.node import Node

# So that a night takes no longer after ten years than after one.
_RECENT = timedelta(days=limits.DREAM_DAYS)
_OF_LASTING_INTEREST = "replaced_by|merged_into|preference|reason=dropped"


class Memory:
    def __init__(self, paths: Layout, today: date, text: str, moved: Sequence[Note] = ()) -> None:
        """`text` is working memory, and `moved` are on their way from it to the archive."""
        self._since = today - _RECENT
        self._files = sorted(paths.archive.glob("observations/*.md"))
        self._moved = moved
        self._working = [note for note in read_notes(text) if not note.is_hook]

    @cached_property
    def recent(self) -> list[Note]:
        """With all that were in working memory tonight, however old."""
        files = filter(self._is_recent, self._files)
        archived = [note for path in files for note in archived_notes(path)]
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
        return (parse_day(path.stem) or date.max) >= self._since


def _of_lasting_interest(path: Path) -> list[Note]:
    lines = read_text(path).split("\n")
    chosen = (line.strip() for line in lines if re.search(_OF_LASTING_INTEREST, line.lower()))
    return read_notes("\n".join(chosen), parse_day(path.stem))


def find_outdated(nodes: Iterable[Node], memory: Memory) -> dict[str, Note]:
    """The id of each node whose note was replaced, with the user's note that did it."""
    current = {note.id: note for note in memory.current if note.origin == "user"}
    return {
        node.id: current[later]
        for node in nodes
        for source in node.sources
        if (later := memory.successors.get(source, "")) in current
        and (node.is_active or node.superseded_by == later)
        and later not in node.sources
    }


def retire_outdated(vault: VaultTransaction, memory: Memory) -> None:
    """A rule stays in force until the user approves what replaces it."""
    unprotected = [one for one in vault.nodes.values() if one.is_active and not one.is_protected]
    for id, note in find_outdated(unprotected, memory).items():
        vault.retire(id, status="superseded", superseded_by=note.id)


def refresh_persona(plan: Plan, paths: Layout, memory: Memory, leaving: list[Note]) -> int:
    """Add each preference once, and take back those that were replaced. Returns how many."""
    record = paths.persona_keys
    offered = set(read_text(record).split())
    lines = read_notes(read_text(paths.persona))
    preferences = _preferences([*leaving, *memory.current])
    outdated = _outdated(lines, memory) - preferences.keys()
    present = offered | {key(GLOBAL, line.text) for line in lines}
    new = {name: note for name, note in preferences.items() if name not in present}
    if new or outdated:
        added = "".join(f"{persona_line(note)}\n" for note in new.values())
        plan.edit(paths.persona, partial(changed_persona, outdated, added))
        plan.write(record, "".join(f"{name}\n" for name in sorted(offered - outdated | set(new))))
    return len(new) + len(outdated)


def _preferences(notes: list[Note]) -> dict[str, Note]:
    return {
        key(GLOBAL, statement(note)): note
        for note in notes
        if (note.type, note.origin, note.project) == ("preference", "user", GLOBAL)
    }


def _outdated(lines: list[Note], memory: Memory) -> set[str]:
    """A line outlives its note's time in working memory, and can still be replaced."""
    ours = {line.sources[0]: line.tags["key"] for line in lines if is_as_written(line)}
    archived = [note for note in memory.with_history if note.id in ours and "archived" in note.tags]
    replaced = {*memory.successors, *find_replaced([*archived, *memory.current])}
    return {name for id, name in ours.items() if id in replaced}
