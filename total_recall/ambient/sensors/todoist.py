"""Reads open tasks from Todoist's API v1, or else from the program `todoist` or `td`."""

from datetime import date, datetime, tzinfo
from typing import NamedTuple

from total_recall.ambient.sensors.reading import (
    call_seconds,
    clean,
    objects,
    run_for_json,
    unexpected,
)
from total_recall.ambient.sensors.sources import Source
from total_recall.core import limits
from total_recall.core.clock import parse_time, stamp
from total_recall.core.errors import BadSetting, Failure
from total_recall.core.outside.http import request
from total_recall.core.outside.programs import find_program
from total_recall.core.text.values import at, number
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record


class Task(NamedTuple):
    id: str
    content: str
    # 4 is the most urgent.
    priority: int
    # A day, a stamp if it has a time, or empty. A deadline counts if it comes first.
    due: str
    # Whether it has a due date that could not be read.
    unreadable: bool = False
    recurring: bool = False

    def due_day(self, zone: tzinfo) -> date | None:
        moment = parse_time(self.due, zone)
        return moment.astimezone(zone).date() if moment else None

    def due_time(self) -> datetime | None:
        return parse_time(self.due) if "T" in self.due else None


def query_tasks(workspace: Workspace, source: Source, filter: str = "") -> list[Task]:
    """The user's open tasks, or those that match a filter of Todoist's, as `today | overdue`."""
    items = [item for item in _items(workspace, source, filter) if not item.get("checked")]
    # A shared project lists everybody's.
    if any(map(_is_assigned, items)):
        own = {item.get("id") for item in _items(workspace, source, "assigned to: me")}
        items = [item for item in items if not _is_assigned(item) or item.get("id") in own]
    return [_task(item, workspace.zone) for item in items]


def _is_assigned(item: Record) -> bool:
    return bool(item.get("responsible_uid") or item.get("responsibleUid"))


def todoist_program(workspace: Workspace) -> str:
    return next((name for name in ("todoist", "td") if find_program(name, workspace.variables)), "")


def _items(workspace: Workspace, source: Source, filter: str) -> list[Record]:
    if workspace.settings.connectors.todoist.token:
        return _from_api(workspace, source, filter)
    program, filters = todoist_program(workspace), [f"--filter={filter}"] if filter else []
    if not program:
        raise BadSetting(
            "set connectors.todoist.token to the API token from Todoist's Settings, Integrations"
        )
    listing = ["task", "list", *filters, "--all", "--full"]
    listing = listing if program == "td" else ["tasks", *(filters or ["--all"])]
    answer = run_for_json(source, [program, *listing, "--json"], workspace.variables)
    return objects(answer, "results", program)


def _from_api(workspace: Workspace, source: Source, filter: str) -> list[Record]:
    settings = workspace.settings.connectors.todoist
    url = f"{settings.base_url.rstrip('/')}/{'tasks/filter' if filter else 'tasks'}"
    headers = {"Authorization": f"Bearer {settings.token.reveal()}"}
    params = {"limit": "200"} | ({"query": filter, "lang": "en"} if filter else {})
    items: list[Record] = []
    for _ in range(limits.TODOIST_PAGES):
        seconds = call_seconds(source)
        response = request("Todoist", "GET", url, seconds=seconds, params=params, headers=headers)
        page = response.json()
        if not isinstance(page, dict) or "results" not in page:
            raise unexpected(response.body, "a list of tasks")
        items += objects(page, "results", "Todoist")
        if not page.get("next_cursor"):
            return items
        params["cursor"] = page["next_cursor"]
    raise Failure(f"Todoist sent over {limits.TODOIST_PAGES} pages of tasks and still had more")


def _task(item: Record, zone: tzinfo) -> Task:
    fields = (item.get(key) for key in ("due", "deadline"))
    written = [str(due.get("date") if isinstance(due, dict) else due) for due in fields if due]
    dues = [
        (moment.astimezone(zone).date(), stamp(moment) if len(text) > 10 else None)
        for text in written
        if (moment := parse_time(text, zone))
    ]
    day, time = min(dues, key=lambda due: due[0], default=("", None))
    return Task(
        id=clean(item.get("id")),
        content=clean(item.get("content")),
        priority=int(number(item.get("priority"), 1, 4, 1)),
        due=time or str(day),
        unreadable=bool(written and not dues),
        recurring=bool(at(item, "due", "is_recurring") or at(item, "due", "isRecurring")),
    )
