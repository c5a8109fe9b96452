"""What a consolidation did, read from its undo record, which is just what `undo` reverses."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from total_recall.core.clock import parse_time
from total_recall.core.text.encoding import to_text
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.steps import Replace
from total_recall.core.workspace.undo import mark
from total_recall.store.notes.note import Note
from total_recall.store.notes.notebook import read_notes
from total_recall.store.notes.statements import copyable
from total_recall.store.proposals import parse_proposal
from total_recall.store.vault.reading import InvalidNode, parse_node


class Change(NamedTuple):
    verb: str
    remark: str
    text: str
    origin: str = ""
    # Of the memory to link to.
    id: str = ""
    is_new: bool = False


class Consolidation(NamedTuple):
    mark: str
    name: str
    at: datetime | None
    changes: list[Change]

    def tally(self) -> Counter[str]:
        return Counter(change.verb for change in self.changes)


def read_consolidation(workspace: Workspace, record: Path) -> Consolidation:
    label, steps = workspace.committer.load(record)
    name, _, at = label.partition(" of ")
    edits = [step for step in steps if isinstance(step, Replace)]
    changes = [change for step in edits for change in _changes(workspace, step)]
    name = "consolidation" if name == "consolidate" else name
    return Consolidation(mark(record), name, parse_time(at), changes)


def _changes(workspace: Workspace, step: Replace) -> Iterator[Change]:
    paths, folders = workspace.paths, step.path.parents
    before, after = (to_text(data or b"") for data in (step.before, step.after))
    if paths.vault in folders:
        yield from _of_node(workspace, step.path, after)
    elif paths.proposals in folders:
        if proposal := parse_proposal(after or before, step.path):
            verb = "Proposed" if after else "Withdrawn"
            yield Change(verb, "For the vault", proposal.text, is_new=bool(after))
    elif step.path == paths.persona:
        for note in _added(before, after):
            yield Change("Added", "To your persona", copyable(note.text), is_new=True)
        for note in _added(after, before):
            yield Change("Removed", "From your persona", copyable(note.text))
    elif step.path == paths.observations:
        notes = (note for note in _added(before, after) if not note.is_hook)
        yield from (_change("Rewritten", "In working memory", note) for note in notes)
    elif paths.archive in folders:
        yield from map(_of_archived, _added(before, after))


def _added(before: str, after: str) -> list[Note]:
    known = {note.line() for note in read_notes(before)}
    return [note for note in read_notes(after) if note.line() not in known]


def _of_archived(note: Note) -> Change:
    if note.replaced_by:
        return _change("Replaced", "A later note says otherwise", note)
    if "merged_into" in note.tags:
        return _change("Merged", "Another note says the same", note)
    if note.type == "chunk":
        return _change("Summed up", f"From {len(note.sources)} notes", note)._replace(is_new=True)
    return _change("Archived", note.tags.get("reason", "").replace("-", " ").capitalize(), note)


def _change(verb: str, remark: str, note: Note) -> Change:
    # A note without an id of its own is known by its day, which is not read here.
    return Change(verb, remark, copyable(note.text), note.origin, note.tags.get("id", ""))


def _of_node(workspace: Workspace, path: Path, text: str) -> Iterator[Change]:
    vault = workspace.paths.vault
    try:
        node = parse_node(text, vault, str(path.relative_to(vault)), workspace.now())
    except InvalidNode:
        return
    verb = {"active": "Updated", "draft": "Set aside"}.get(node.status, "Replaced")
    yield Change(verb, "In the vault", node.text, node.origin, node.id)
