"""Reads observed messages again: after an upgrade, and once the embedding model has arrived."""

from collections.abc import Iterable, Iterator
from functools import partial

from total_recall.core.clock import stamp
from total_recall.core.text.display import counted
from total_recall.core.text.encoding import read_text
from total_recall.core.text.values import batches
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.memory.engine.selection import Engine
from total_recall.memory.observer.filing import Filing
from total_recall.memory.observer.old_notes import archive_remade, is_of_first_engine
from total_recall.store.messages import Archive, Message, day_of
from total_recall.store.notes.note import DROPPED, Note, is_built_in
from total_recall.store.notes.notebook import (
    archive_files,
    archived_notes,
    statement,
    working_notes,
)
from total_recall.store.proposals import proposal_id
from total_recall.store.search import index

_MESSAGES_AT_ONCE = 5000


def note_by_words_alone(plan: Plan, workspace: Workspace, messages: Iterable[Message]) -> None:
    """Plan that their days are read again when the engine knows meaning."""
    plan.edit(workspace.paths.by_words_alone, partial(_with_days, set(map(day_of, messages))))


def _with_days(days: set[str], text: str) -> str | None:
    return "".join(f"{day}\n" for day in sorted(days.union(text.split()))) or None


def catch_up(workspace: Workspace) -> str:
    """Adds what words alone did not show. Returns what to tell the user."""
    engine, path, count = Engine(workspace), workspace.paths.by_words_alone, 0
    filing, settled = Filing(workspace, engine.likeness), _settled(workspace, set())
    days = sorted(read_text(path).split(), reverse=True)
    for batch in _observed(workspace, days, settled):
        plan = Plan()
        count += len(filing.file(plan, *engine.draft(batch), by_engine=True))
        plan.write(path, "".join(f"{day}\n" for day in days if day <= day_of(batch[0])))
        workspace.commit(plan)
    plan = Plan()
    plan.delete(path)
    workspace.commit(plan)
    return f"Read {counted(len(days), 'day')} again by meaning, and wrote {counted(count, 'note')}."


def upgrade(workspace: Workspace) -> str:
    """In one commit, which `undo` reverses. Returns what to tell the user, if anything."""
    with workspace.lock("consolidation"):
        plan = Plan(undo_label=f"remaking of notes of {stamp(workspace.now())}")
        gone, count = archive_remade(plan, workspace, _untouched(workspace)), 0
        if gone:
            engine = Engine(workspace)
            filing = Filing(workspace, engine.likeness, gone)
            days = sorted(Archive(workspace).days(), reverse=True)
            for batch in _observed(workspace, days, _settled(workspace, gone)):
                count += len(filing.file(plan, *engine.draft(batch), by_engine=True))
                if not engine.judge.knows_meaning:
                    note_by_words_alone(plan, workspace, batch)
            workspace.commit(plan)
        plan = Plan()
        plan.write(workspace.paths.notes_remade, "The first engine's notes were made again.\n")
        workspace.commit(plan)
    done = f"Archived {counted(len(gone), 'note')} of the earlier engine, and made {count:,} anew."
    return f"{done} `total-recall undo` reverses that." if gone else ""


def _untouched(workspace: Workspace) -> set[str]:
    notes = [note for note in working_notes(workspace.paths) if note.sources and not note.sessions]
    ids = {source for note in notes for source in note.sources}
    found = index.documents(workspace, ids=ids, kinds=["message"]) if ids else []
    messages = {one.id: Message.of(one) for one in found}
    return {
        note.id
        for note in notes
        if is_of_first_engine(note, [messages[id] for id in note.sources if id in messages])
    }


def _settled(workspace: Workspace, leaving: set[str]) -> set[str]:
    """The messages on whose notes the user, or a model, has had the last word."""
    paths = workspace.paths
    rejected = set(read_text(paths.rejected_proposals).split())
    working = working_notes(paths)
    archived = [note for path in archive_files(paths) for note in archived_notes(path)]

    def is_turned_down(note: Note) -> bool:
        is_rejected = bool(rejected) and proposal_id(note.project, statement(note)) in rejected
        return is_rejected or note.tags.get("reason") in (DROPPED, "removed")

    kept = (note for note in working if note.id not in leaving and not is_built_in(note))
    notes = (*kept, *filter(is_turned_down, (*working, *archived)))
    return {source for note in notes for source in note.sources}


def _observed(workspace: Workspace, days: list[str], skipped: set[str]) -> Iterator[list[Message]]:
    """Batches from new to old, each in its own order."""
    archive = Archive(workspace)
    messages = (
        message
        for day in days
        for message in archive.read(day, set(archive.ids_on(day)).difference(archive.queued(day)))
        if message.is_dialogue and message.id not in skipped
    )
    return (sorted(batch, key=day_of) for batch in batches(messages, _MESSAGES_AT_ONCE))
