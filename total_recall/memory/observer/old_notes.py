"""Tells the notes that an engine made and nobody touched, which may be made again."""

from collections.abc import Collection

from total_recall.core.text.encoding import read_text
from total_recall.core.text.words import words
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.memory.consolidate.rules import Consolidation
from total_recall.store import proposals
from total_recall.store.messages import Message
from total_recall.store.notes.note import REMADE, Note, note_id, split_speaker
from total_recall.store.notes.persona import withdraw_from_persona
from total_recall.store.vault.store import Vault

_USUAL_TAGS = {"type", "importance", "date", "id", "origin", "project", "sources"}
# The importance that format 1's first engine gave to each type. Any other was set by hand.
_FIRST_IMPORTANCES = {
    "rule": (8,),
    "goal": (7,),
    "preference": (6, 7),
    "decision": (5, 6),
    "habit": (5,),
    "fact": (4, 5, 6, 7, 8),
    "event": (4, 5),
    "context": (3, 4),
}


def is_of_first_engine(note: Note, cited: Collection[Message]) -> bool:
    """It filed a message's own words under a speaker's name, which a model does not."""
    speaker, statement = split_speaker(note.text)
    said = {word for message in cited for word in words(message.text)} | {"accepted"}
    # Copies that were merged have the id of the last one, and the sources of all.
    origins = (note.sources, *([source] for source in note.sources))
    return (
        bool(speaker and cited)
        and any(note.id == note_id(note.text, one, by_engine=False) for one in origins)
        and note.importance in _FIRST_IMPORTANCES.get(note.type, ())
        and note.tags.keys() <= _USUAL_TAGS
        and said.issuperset(words(statement))
    )


def archive_remade(plan: Plan, workspace: Workspace, ids: set[str]) -> set[str]:
    """Plan to archive these notes, with what was made from them. Returns those that go.

    One stays if a node rests on it, or if it has lines of the user's under it.
    """
    if not ids:
        return ids
    paths = workspace.paths
    ids = ids.difference(*(node.sources for node in Vault(workspace).nodes()))
    consolidation = Consolidation(read_text(paths.observations), workspace.today())
    for entry in consolidation.untouched():
        if entry.note.id in ids and not entry.children:
            consolidation.withdraw(entry, REMADE)
    consolidation.add_to(plan, paths)
    gone = {note.id for note in consolidation.moved}
    withdraw_from_persona(plan, paths, gone)
    for proposal in proposals.pending(workspace):
        if proposal.notes[:1] and proposal.notes[0] in gone and proposal.is_as_proposed:
            plan.delete(proposal.path)
    return gone
