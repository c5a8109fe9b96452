"""Today: what is on the agents' minds, what waits for the user, and whether the stages run.

Alerts, of which it shows the latest: those that were sent or held, each with its reason.
"""

from datetime import datetime
from typing import Annotated, Literal, NamedTuple

from fastapi import APIRouter, Form
from starlette.responses import Response

from total_recall.agents.changes import read_connections
from total_recall.ambient import alert_list
from total_recall.ambient import reminders as manage
from total_recall.ambient.outbox import enabled_channels
from total_recall.core.clock import parse_time
from total_recall.core.errors import BadUsage, Failure, naming
from total_recall.core.text.display import counted
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record
from total_recall.interfaces.web.dashboard.pages import Field, ThisVisit, Visit
from total_recall.llm.ledger import Ledger
from total_recall.ops.doctor.status import is_overdue, status
from total_recall.ops.review import open_disputes, waiting_proposals
from total_recall.ops.schedule.install import installed_at
from total_recall.ops.schedule.table import Job, jobs_for
from total_recall.store.events.actions import waiting_drafts
from total_recall.store.events.buffer import gather
from total_recall.store.events.steering import Steering

router = APIRouter()

_ROWS = 10
_ALERT_ROWS = 25
_ALERT_ACTIONS = {
    "acknowledge": (alert_list.acknowledge, "Acknowledged."),
    "mute": (alert_list.mute, "Muted. No more of its kind will alert."),
    "unmute": (alert_list.unmute, "Unmuted."),
}


class Stage(NamedTuple):
    name: str
    purpose: str
    state: str  # failing, late, ok, or empty before its first run
    last_success: datetime | None
    waiting: str
    error: str
    warnings: list[str]


@router.get("/")
def today(visit: ThisVisit) -> Response:
    return _page(visit)


@router.post("/reminders/add")
def add(visit: ThisVisit, text: Field = "", when: Field = "") -> Response:
    try:
        manage.add_reminder(visit.workspace, text, when)
    except BadUsage as error:
        field = "when" if text.strip() else "text"
        return _page(visit, BadUsage(f"{field}: {error}"), text=text, when=when)
    return visit.done("The reminder is set.", "/")


@router.post("/reminders/snooze")
def snooze(visit: ThisVisit, id: Field, when: Field) -> Response:
    workspace = visit.workspace
    try:
        manage.future_time(workspace, when)
    except BadUsage as error:
        return _page(visit, BadUsage(f"when: {error}"))
    with naming("id"):
        manage.snooze_reminder(workspace, id, when)
    return visit.done("The reminder is moved.", "/")


@router.post("/reminders/dismiss")
def dismiss(visit: ThisVisit, id: Field) -> Response:
    with naming("id"):
        manage.dismiss_reminder(visit.workspace, id)
    return visit.done("The reminder is dismissed.", "/")


def _page(visit: Visit, refused: Failure | None = None, **typed: str) -> Response:
    workspace = visit.workspace
    contents, facts = gather(workspace), status(workspace).data
    due = {reminder.id for reminder in contents.due}
    entries = [one for one in contents.with_added_lines(workspace.now()) if one.id not in due]
    reminders = [*contents.due, *sorted(contents.later, key=lambda reminder: reminder.due)]
    jobs = [job for job in jobs_for(workspace.settings) if not job.trigger]
    observer = facts["stages"]["observer"]
    steps_done = {
        "read": bool(observer["last_success"]),
        "connected": any(read_connections(workspace).values()),
        "scheduled": bool(installed_at(workspace) or observer["last_checked"]),
    }
    return visit.show(
        "today",
        refused,
        typed=typed,
        status=facts,
        has_unpriced=any(call.is_unpriced for call in Ledger(workspace).calls(workspace.today())),
        stages=[_stage(job, facts, workspace.now()) for job in jobs],
        proposals=len(waiting_proposals(workspace)),
        conflicts=len(open_disputes(workspace)),
        due=len(due),
        buffer=visit.paged(sorted(entries, key=lambda entry: -entry.score), _ROWS, "buffer"),
        reminders=visit.paged(reminders, _ROWS, "reminders"),
        drafts=visit.paged(waiting_drafts(workspace), _ROWS, "drafts"),
        alerts=_readable_alerts(workspace),
        steps=steps_done,
        has_channel=bool(enabled_channels(workspace)),
    )


def _stage(job: Job, facts: Record, now: datetime) -> Stage:
    name, stage = job.stage, facts["stages"][job.stage]
    success, warnings = parse_time(stage["last_success"]), list(stage["warnings"])
    if stage["set_aside"]:
        items = counted(stage["set_aside"], "item")
        warnings.append(f"{items} set aside; retry with `total-recall {name} --retry`")
    if name == "sensor-sweep":
        warnings += [f"{one['name']}: {one['error']}" for one in facts["failing_connectors"]]
    seen = success and max(success, parse_time(stage["last_checked"]) or success)
    state = "" if seen is None else "late" if is_overdue(name, seen, now) else "ok"
    waiting = (counted(n, things[:-1], things) for things, n in stage["backlog"].items() if n)
    return Stage(
        name,
        job.purpose,
        "failing" if stage["failing"] else state,
        success,
        ", ".join(waiting),
        (stage["failing"] and stage["last_error"]) or "",
        warnings,
    )


@router.get("/alerts")
def alerts(visit: ThisVisit) -> Response:
    workspace = visit.workspace
    mutes = Steering(workspace).mutes
    return visit.show(
        "alerts",
        page=visit.paged(_readable_alerts(workspace), _ALERT_ROWS),
        mutes={one.id: alert_list.reach_of(one.signal, one.is_emergency) for one in mutes},
        has_channel=bool(enabled_channels(workspace)),
    )


@router.post("/alerts")
def steer(
    visit: ThisVisit, id: Field, action: Annotated[Literal["acknowledge", "mute", "unmute"], Form()]
) -> Response:
    act, told = _ALERT_ACTIONS[action]
    with naming("id"):
        act(visit.workspace, id)
    return visit.go_back(told, "/alerts")


def _readable_alerts(workspace: Workspace) -> list[alert_list.Row]:
    try:
        return alert_list.recent_alerts(workspace)
    except Failure as error:  # the rest of the page is still worth seeing
        workspace.warn(str(error))
        return []
