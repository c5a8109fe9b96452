"""Review: proposals, conflicts, and what the last dream changed."""

from collections import Counter
from datetime import datetime
from functools import partial
from typing import Annotated, NamedTuple

from fastapi import APIRouter, Form
from starlette.responses import Response

from total_recall.core.clock import parse_time
from total_recall.core.errors import Failure, naming
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.runs import last_run
from total_recall.core.workspace.undo import mark, undo
from total_recall.interfaces.web.dashboard.changes import Consolidation, read_consolidation
from total_recall.interfaces.web.dashboard.pages import ThisVisit
from total_recall.interfaces.web.refusals import Refusal
from total_recall.ops import review as proposals
from total_recall.ops.review import open_disputes, resolve, version_of_choice

router = APIRouter(prefix="/review")

Field = Annotated[str, Form()]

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
        raise Refusal(404, "no change has this id; it may have been undone", "id")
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
