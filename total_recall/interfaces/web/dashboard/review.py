"""Review: proposals, conflicts, and what the last dream changed, as read from its undo record."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Annotated, NamedTuple

from fastapi import APIRouter, Form
from starlette.responses import Response

from total_recall.core.clock import parse_time
from total_recall.core.errors import Failure, naming
from total_recall.core.text.encoding import to_text
from total_recall.core.workspace.home import Workspace, last_run
from total_recall.core.workspace.plan import Replace
from total_recall.core.workspace.undo import mark, undo
from total_recall.interfaces.web.dashboard.pages import Field, ThisVisit
from total_recall.ops import review as proposals
from total_recall.ops.review import open_disputes, resolve, version_of_choice
from total_recall.store.notes.note import Note
from total_recall.store.notes.notebook import copyable, read_notes
from total_recall.store.proposals import parse_proposal
from total_recall.store.vault.node_file import InvalidNode, parse_node

router = APIRouter(prefix="/review")

_DECISIONS = 5
_CHANGES = 25
_APPROVALS = {
    "added": "Approved. It is in the vault now.",
    "merged": "Approved. The vault said so already.",
    "quarantined": "Approved, but it contradicts another memory. Choose between them below.",
    "outranked": "Approved, but it is not in force, because a rule outranks it.",
    "rejected": "It was not stored, because you asked to keep these words out.",
    "empty": "It was not stored, because all of its text is private.",
}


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


class QuietNight(NamedTuple):
    at: datetime
    text: str


@router.get("")
def review(visit: ThisVisit) -> Response:
    workspace = visit.workspace
    disputes, consolidations = open_disputes(workspace), _since_last_dream(workspace)
    return visit.show(
        "review",
        proposals=visit.paged(proposals.waiting_proposals(workspace), _DECISIONS, "proposals"),
        conflicts=visit.paged(disputes, _DECISIONS, "conflicts"),
        version_of_choice=partial(version_of_choice, disputes),
        rivalries=Counter(node.id for dispute in disputes for node in dispute.sides),
        consolidations=consolidations,
        quiet_night=_quiet_night(workspace, consolidations),
    )


@router.post("/approve")
def approve(visit: ThisVisit, id: Field, seen: Field) -> Response:
    if all(one.id != id for one in proposals.waiting_proposals(visit.workspace)):
        return visit.done("That proposal has been answered already.", "/review")
    outcome = proposals.approve(visit.workspace, [id], seen).data[0]
    return visit.done(_APPROVALS.get(outcome["action"], "Approved."), "/review")


@router.post("/reject")
def reject(visit: ThisVisit, id: Field, seen: Field) -> Response:
    proposals.reject(visit.workspace, [id], seen)
    return visit.done("Rejected. It will not be proposed again.", "/review")


@router.post("/resolve")
def settle(visit: ThisVisit, keep: Annotated[list[str], Form()], seen: Field) -> Response:
    workspace = visit.workspace
    with naming("keep"):
        resolve(workspace, keep, supersede=True, seen=seen)
    if any(dispute.has(id) for dispute in open_disputes(workspace) for id in keep):
        return visit.done("Settled, but it contradicts another memory too.", "/review")
    return visit.done("Both hold." if keep[1:] else "Settled. Your choice is in force.", "/review")


@router.get("/change")
def change(visit: ThisVisit, id: str) -> Response:
    records = visit.workspace.committer.undo_records()
    record = next((record for record in reversed(records) if mark(record) == id), None)
    if record is None:
        return visit.done("That change has been undone, or is too old to be.", "/review")
    done = read_consolidation(visit.workspace, record)
    page = visit.paged(done.changes, _CHANGES)
    return visit.show("change", done=done, page=page, is_latest=record == records[-1])


@router.post("/undo")
def undo_change(visit: ThisVisit, id: Field) -> Response:
    undo(visit.workspace, id)
    return visit.done("Undone. Scheduled consolidation pauses for a day.", "/review")


def _since_last_dream(workspace: Workspace) -> list[Consolidation]:
    """Newest first, which is the order in which they can be undone."""
    found = []
    for record in reversed(workspace.committer.undo_records()):
        try:
            found.append(read_consolidation(workspace, record))
        except Failure as error:
            workspace.warn(str(error))
            break
        if found[-1].name == "dream":
            break
    return found


def _quiet_night(workspace: Workspace, consolidations: list[Consolidation]) -> QuietNight | None:
    """The last run of the dream, if it was on a day that has nothing to undo."""
    run = last_run(workspace, "dream")
    at = parse_time(run.get("last_run"))
    if at is None:
        return None
    if run.get("ok") is False:
        return QuietNight(at, f"It failed: {run.get('last_error')}")
    times = (done.at for done in consolidations if done.name == "dream" and done.at)
    day = at.astimezone(workspace.zone).date()
    if any(time.astimezone(workspace.zone).date() == day for time in times):
        return None
    return QuietNight(at, "It left nothing to undo, or it has been undone")
