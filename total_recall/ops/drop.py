"""`drop`: stop telling agents something, and keep the conversation that it came from."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from total_recall.core.errors import BadUsage
from total_recall.core.text.display import one_line, shorten
from total_recall.core.text.encoding import read_text
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.report import Report
from total_recall.memory.dream.persona import withdraw_from_persona
from total_recall.store import dream_files, proposals
from total_recall.store.admission.admit import admitting, reconsider, transaction_for
from total_recall.store.notes import store
from total_recall.store.notes.note import DROPPED, Note, parse_day
from total_recall.store.notes.notebook import Entry, read_entries, replace_entries
from total_recall.store.notes.vanished import archive_vanished
from total_recall.store.vault.store import Vault

_ASIDE = ".dropped"
_RESTORABLE = (DROPPED, "removed")


def drop(workspace: Workspace, ids: Sequence[str]) -> Report:
    paths, today, found = workspace.paths, workspace.today(), set()
    with workspace.lock("consolidation"), admitting(workspace) as plan:
        entries = list(_entries(workspace, ids))
        for path, entry in entries:
            tags = {"archived": str(today), **entry.note.tags, "reason": DROPPED}
            lines = [replace(entry.note, tags=tags).line(), *entry.lines[1:]]
            is_working = path == paths.observations
            plan.edit(path, partial(_with_lines, path, entry.note.id, [] if is_working else lines))
            if is_working and not entry.note.is_hook:
                day = entry.note.day or entry.note.about or today
                store.add_to_archive(plan, paths, [(day, line) for line in lines])
            found.add(entry.note.id)
        withdraw_from_persona(plan, paths, found)
        for proposal in proposals.pending(workspace):
            if proposal.id in ids:
                plan.write(proposal.path.with_suffix(_ASIDE), read_text(proposal.path))
                plan.delete(proposal.path)
                plan.append(dream_files.rejections(paths), f"{proposal.id}\n")
                found.add(proposal.id)
        transaction = transaction_for(workspace, plan)
        for id in set(ids) & transaction.planned.nodes.keys():
            transaction.retire(plan, id, status="deprecated")
            found.add(id)
        _require_all(ids, found.union(one.id for one in _dropped_proposals(workspace)))
    text = f"Dropped {', '.join(ids)}. `total-recall drop --restore` brings it back."
    return Report(text, {"dropped": list(ids)})


def restore(workspace: Workspace, ids: Sequence[str]) -> Report:
    """A note returns to working memory, whatever took it to the archive."""
    archive_vanished(workspace)
    paths, found = workspace.paths, set()
    with workspace.lock("consolidation"), admitting(workspace) as plan:
        entries = list(_entries(workspace, ids))
        found |= {entry.note.id for path, entry in entries if path == paths.observations}
        for path, entry in entries:
            if path != paths.observations:
                take_from_archive(
                    workspace, plan, path, entry, is_wanted=entry.note.id not in found
                )
                found.add(entry.note.id)
        for proposal in _dropped_proposals(workspace):
            if proposal.id in ids:
                plan.write(proposal.path.with_suffix(".md"), read_text(proposal.path))
                plan.delete(proposal.path)
                found.add(proposal.id)
        rejected = found.union(ids).intersection(read_text(dream_files.rejections(paths)).split())
        plan.edit(dream_files.rejections(paths), partial(_without_lines, rejected))
        transaction = transaction_for(workspace, plan)
        for id in set(ids) & transaction.planned.nodes.keys():
            if transaction.planned.nodes[id].status == "deprecated":
                reconsider(transaction, plan, transaction.change(plan, id, status="active"))
            found.add(id)
        waiting = {proposal.id for proposal in proposals.pending(workspace)}
        _require_all(ids, found | rejected | waiting)
    return Report(f"Restored {', '.join(ids)}.", {"restored": list(ids)})


def list_dropped(workspace: Workspace) -> Report:
    notes = (
        note for path in store.archive_files(workspace.paths) for note in store.archived_notes(path)
    )
    rows = [(note.id, note.text) for note in notes if note.tags.get("reason") in _RESTORABLE]
    rows += [(proposal.id, proposal.text) for proposal in _dropped_proposals(workspace)]
    rows += [(one.id, one.text) for one in Vault(workspace).nodes() if one.status == "deprecated"]
    lines = (f"{id}  {shorten(one_line(text), 100)}" for id, text in rows)
    data = [{"id": id, "text": text} for id, text in rows]
    return Report("\n".join(lines) or "Nothing is dropped.", data)


def take_from_archive(
    workspace: Workspace, plan: Plan, path: Path, entry: Entry, *, is_wanted: bool = True
) -> None:
    """Back to working memory. A summary has no place there, and only loses its mark."""
    tags = {
        key: value
        for key, value in entry.note.tags.items()
        if key not in ("archived", "reason", "replaced_by", "merged_into")
    }
    note: Note = replace(entry.note, tags=tags)
    lines, is_summary = [note.line(), *entry.lines[1:]], note.type == "chunk"
    plan.edit(path, partial(_with_lines, path, note.id, lines if is_summary else []))
    if is_wanted and not is_summary:
        day = note.day or workspace.today()
        store.add_to_working_memory(plan, workspace.paths, [(day, line) for line in lines])


def _entries(workspace: Workspace, ids: Sequence[str]) -> Iterator[tuple[Path, Entry]]:
    for path in (workspace.paths.observations, *store.archive_files(workspace.paths)):
        text = read_text(path)
        if path == workspace.paths.observations or any(id in text for id in ids):
            entries = read_entries(text, parse_day(path.stem))
            yield from ((path, entry) for entry in entries if entry.note.id in ids)


def _with_lines(path: Path, id: str, lines: list[str], text: str) -> str:
    entries = (entry for entry in read_entries(text, parse_day(path.stem)) if entry.note.id == id)
    return replace_entries(text, {entry.start: (entry, lines) for entry in entries})


def _without_lines(lines: set[str], text: str) -> str | None:
    return "".join(f"{line}\n" for line in text.split() if line not in lines) or None


def _dropped_proposals(workspace: Workspace) -> list[proposals.Proposal]:
    files = sorted(dream_files.staging(workspace.paths).glob(f"*{_ASIDE}"))
    return list(filter(None, (proposals.parse_proposal(read_text(path), path) for path in files)))


def _require_all(ids: Sequence[str], found: set[str]) -> None:
    if unknown := [id for id in ids if id not in found]:
        raise BadUsage(
            f"no note, proposal or node has the id {unknown[0]!r}, so nothing was changed; "
            "`recall` and `review` show ids"
        )
