"""Operations on notes: edit, verify, drop and restore. Dropping also takes proposals and nodes."""

from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from total_recall.core import limits
from total_recall.core.errors import BadUsage, ChangedMeanwhile
from total_recall.core.text.display import one_line, shorten
from total_recall.core.text.encoding import read_text
from total_recall.core.text.redact import storable
from total_recall.core.workspace.home import Report, Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.ops.nodes import (
    remember,
    require_all_shown,
    require_version,
    require_words,
)
from total_recall.store import proposals
from total_recall.store.document import Document
from total_recall.store.edits import carry_edits
from total_recall.store.messages import without_ids
from total_recall.store.notes.note import DROPPED, Note, parse_day, parse_note, split_speaker
from total_recall.store.notes.notebook import (
    Entry,
    add_to_archive,
    add_to_working_memory,
    archive_files,
    archived_notes,
    read_entries,
    read_notes,
    replace_entries,
    working_notes,
)
from total_recall.store.notes.persona import withdraw_from_persona
from total_recall.store.proposals import Proposal
from total_recall.store.vanished import archive_vanished
from total_recall.store.vault.admission import changing_vault
from total_recall.store.vault.node import Node, category_for
from total_recall.store.vault.store import Vault

_ASIDE = ".dropped"
_RESTORABLE = (DROPPED, "removed")


def revise_note(workspace: Workspace, found: Document, typed: str, seen: str) -> Report:
    """What was made of it changes too. A note without an id of its own gets another."""
    text = one_line(storable(typed))
    require_words(workspace, typed, text)
    if len(text) > limits.EDITED_NOTE_CHARACTERS:
        raise BadUsage(
            f"text has {len(text):,} characters, "
            f"and a note holds {limits.EDITED_NOTE_CHARACTERS:,}; "
            "shorten it, or store it with `total-recall remember`"
        )
    path, plan, data = workspace.paths.base / found.file, Plan(), {}

    edits: list[tuple[Note, Note]] = []

    def rewrite(current: str) -> str:
        number, note = _place_of(found, current, path)
        require_version(note.text, seen)
        lines = current.split("\n")
        lines[number] = _reworded(lines[number], note, text)
        revised = _notes_by_line("\n".join(lines), path).get(number)
        if revised is None:
            raise BadUsage("text would be read as a heading or a date; begin it with a word")
        data["id"] = revised.id
        edits[:] = [(note, revised)]
        return "\n".join(lines)

    plan.edit(path, rewrite)
    with workspace.lock("consolidation"):
        workspace.commit(plan)
        carry_edits(workspace, path, edits)
    return Report(f"Saved {data['id']}.", data)


def verify_note(workspace: Workspace, found: Document, seen: str) -> Report:
    """A note fades, so one that the user vouches for becomes a node."""
    require_version(found.text, seen)
    candidate = Node(
        body=split_speaker(found.text)[1] if found.sources else found.text,
        origin=found.origin,
        verified=True,
        category=category_for(found.type),
        project=found.project,
        sources=(found.id, *found.sources),
    )
    return remember(workspace, candidate, force=False)


def _notes_by_line(text: str, path: Path) -> dict[int, Note]:
    entries = read_entries(text, parse_day(path.stem))
    return {entry.start + n: note for entry in entries for n, note in enumerate(entry.notes)}


def _place_of(found: Document, text: str, path: Path) -> tuple[int, Note]:
    for number, note in reversed(_notes_by_line(text, path).items()):
        if note.id == found.id:
            require_all_shown(text.split("\n")[number], path)
            return number, note
    # The id of a line without tags is made of the words that may be shown.
    if any(note.id == found.id for note in read_notes(storable(text), parse_day(path.stem))):
        require_all_shown(text, path)
    raise ChangedMeanwhile("it was changed or moved since you opened it, so nothing was saved")


def _reworded(line: str, note: Note, text: str) -> str:
    tags = line.rfind("<!--") if parse_note(line, None, {}).tags else len(line)
    start = line.rfind(note.text, 0, tags)
    if start < 0:  # some of its words stand after its tags
        return line[: len(line) - len(line.lstrip())] + replace(note, text=text).line()
    return line[:start] + text + line[start + len(note.text) :]


def drop_items(workspace: Workspace, ids: Sequence[str]) -> Report:
    with workspace.lock("consolidation"), changing_vault(workspace) as transaction:
        plan = transaction.plan
        found = _drop_notes(workspace, plan, _entries(workspace, ids))
        for proposal in proposals.pending(workspace):
            if proposal.id in ids:
                plan.write(proposal.path.with_suffix(_ASIDE), read_text(proposal.path))
                plan.delete(proposal.path)
                reject_proposal(workspace, plan, proposal, but=found)
                found.add(proposal.id)
        for id in set(ids) & transaction.nodes.keys():
            transaction.retire(id, status="deprecated")
            found.add(id)
        _require_all(ids, found.union(one.id for one in _dropped_proposals(workspace)))
    text = f"Dropped {', '.join(ids)}. `total-recall drop --restore` brings it back."
    return Report(text, {"dropped": list(ids)})


def reject_proposal(
    workspace: Workspace, plan: Plan, proposal: Proposal, but: Container[str] = ()
) -> None:
    """Its notes are dropped with it, or agents would be told the same all the same."""
    paths = workspace.paths
    plan.append(paths.rejected_proposals, f"{proposal.id}\n")
    entries = read_entries(read_text(paths.observations))
    own = (one for one in entries if one.note.id in proposal.notes and one.note.id not in but)
    _drop_notes(workspace, plan, ((paths.observations, one) for one in own), rejected=proposal.id)


def _drop_notes(
    workspace: Workspace, plan: Plan, entries: Iterable[tuple[Path, Entry]], **marks: str
) -> set[str]:
    paths, today, found = workspace.paths, workspace.today(), set()
    for path, entry in entries:
        tags = {"archived": str(today), **entry.note.tags, "reason": DROPPED, **marks}
        lines = [replace(entry.note, tags=tags).line(), *entry.lines[1:]]
        is_working = path == paths.observations
        plan.edit(path, partial(_with_lines, path, entry.note.id, [] if is_working else lines))
        if is_working and not entry.note.is_hook:
            day = entry.note.day or entry.note.about or today
            add_to_archive(plan, paths, [(day, line) for line in lines])
        found.add(entry.note.id)
    withdraw_from_persona(plan, paths, found)
    return found


def withdraw_disowned(workspace: Workspace) -> None:
    """Drop the notes that rest only on turns which were taken back, or were not the user's."""
    path = workspace.paths.disowned
    gone = set(read_text(path).split())
    notes = working_notes(workspace.paths, workspace.warn)
    if ids := [note.id for note in notes if note.sources and gone.issuperset(note.sources)]:
        drop_items(workspace, ids)
    plan = Plan()
    plan.edit(path, partial(without_ids, gone))
    workspace.commit(plan)


def restore_dropped(workspace: Workspace, ids: Sequence[str]) -> Report:
    """A note returns to working memory, whatever took it to the archive."""
    archive_vanished(workspace)
    paths, found = workspace.paths, set()
    with workspace.lock("consolidation"), changing_vault(workspace) as transaction:
        plan = transaction.plan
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
        rejected = found.union(ids).intersection(read_text(paths.rejected_proposals).split())
        plan.edit(paths.rejected_proposals, partial(without_ids, rejected))
        for id in set(ids) & transaction.nodes.keys():
            if transaction.nodes[id].status == "deprecated":
                transaction.reconsider(transaction.change(id, status="active"))
            found.add(id)
        waiting = {proposal.id for proposal in proposals.pending(workspace)}
        _require_all(ids, found | rejected | waiting)
    return Report(f"Restored {', '.join(ids)}.", {"restored": list(ids)})


def list_dropped(workspace: Workspace) -> Report:
    notes = (note for path in archive_files(workspace.paths) for note in archived_notes(path))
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
        if key not in ("archived", "reason", "replaced_by", "merged_into", "rejected")
    }
    note: Note = replace(entry.note, tags=tags)
    lines, is_summary = [note.line(), *entry.lines[1:]], note.type == "chunk"
    plan.edit(path, partial(_with_lines, path, note.id, lines if is_summary else []))
    if is_wanted and not is_summary:
        day = note.day or workspace.today()
        add_to_working_memory(plan, workspace.paths, [(day, line) for line in lines])


def _entries(workspace: Workspace, ids: Sequence[str]) -> Iterator[tuple[Path, Entry]]:
    for path in (workspace.paths.observations, *archive_files(workspace.paths)):
        text = read_text(path)
        if path == workspace.paths.observations or any(id in text for id in ids):
            entries = read_entries(text, parse_day(path.stem))
            for entry in entries:  # a note that went with a proposal comes back with it
                if entry.note.id in ids or entry.note.tags.get("rejected") in ids:
                    yield path, entry


def _with_lines(path: Path, id: str, lines: list[str], text: str) -> str:
    entries = (entry for entry in read_entries(text, parse_day(path.stem)) if entry.note.id == id)
    return replace_entries(text, {entry.start: (entry, lines) for entry in entries})


def _dropped_proposals(workspace: Workspace) -> list[proposals.Proposal]:
    files = sorted(workspace.paths.proposals.glob(f"*{_ASIDE}"))
    return list(filter(None, (proposals.parse_proposal(read_text(path), path) for path in files)))


def _require_all(ids: Sequence[str], found: set[str]) -> None:
    if unknown := [id for id in ids if id not in found]:
        raise BadUsage(
            f"no note, proposal or node has the id {unknown[0]!r}, so nothing was changed; "
            "`recall` and `review` show ids"
        )
