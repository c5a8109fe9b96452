"""Alerts: those that were sent or held, each with its reason."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form
from starlette.responses import Response

from total_recall.ambient import alert_list
from total_recall.ambient.outbox import enabled_channels
from total_recall.core.errors import Failure, naming
from total_recall.core.workspace.home import Workspace
from total_recall.interfaces.web.dashboard.pages import ThisVisit
from total_recall.store.events.steering import Steering

router = APIRouter(prefix="/alerts")

_ROWS = 25
_ACTIONS = {
    "acknowledge": (alert_list.acknowledge, "Acknowledged."),
    "mute": (alert_list.mute, "Muted. No more of its kind will alert."),
    "unmute": (alert_list.unmute, "Unmuted."),
}


def readable_alerts(workspace: Workspace) -> list[alert_list.Row]:
    try:
        return alert_list.recent_alerts(workspace)
    except Failure as error:  # the rest of the page is still worth seeing
        workspace.warn(str(error))
        return []


@router.get("")
def alerts(visit: ThisVisit) -> Response:
    workspace = visit.workspace
    mutes = Steering(workspace).mutes
    return visit.show(
        "alerts",
        page=visit.paged(readable_alerts(workspace), _ROWS),
        mutes={one.id: alert_list.reach_of(one.signal, one.is_emergency) for one in mutes},
        has_channel=bool(enabled_channels(workspace)),
    )


@router.post("")
def steer(
    visit: ThisVisit,
    id: Annotated[str, Form()],
    action: Annotated[Literal["acknowledge", "mute", "unmute"], Form()],
) -> Response:
    act, told = _ACTIONS[action]
    with naming("id"):
        act(visit.workspace, id)
    return visit.go_back(told, "/alerts")
