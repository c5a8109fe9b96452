"""Announces tasks that are due today or overdue, and says when they no longer are."""

from datetime import datetime, time, timedelta, tzinfo

from total_recall.ambient.sensors.sources import Poll, Source
from total_recall.ambient.sensors.todoist import Task, query_tasks
from total_recall.core.clock import parse_time, stamp
from total_recall.core.text.display import digest
from total_recall.core.text.values import strings
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record
from total_recall.store.events.bus import Event

_IMPORTANCE = {"task_overdue": 0.85, "task_due_today": 0.65, "task_done": 0.1}


def poll(workspace: Workspace, source: Source, state: Record) -> Poll:
    now, zone = workspace.now(), workspace.zone
    # By task: the type and the payload of its last event.
    before = {id: entry for id, entry in state.items() if isinstance(entry, dict)}
    after: Record = {}
    events, problems = [], []
    for task in query_tasks(workspace, source):
        last = before.get(task.id, {})
        if task.unreadable:
            problems.append(f'the due date of "{task.content}" cannot be read')
            after |= {task.id: last} if last else {}
        elif type := _event_type(task, now, zone):
            if (last.get("type"), last.get("due")) == (type, task.due):
                after[task.id] = last
                continue
            after[task.id] = entry = _entry(task, type, last)
            if not _shell_announced(state, task, type, zone):
                expiry = _due_until(task, zone) if type == "task_due_today" else None
                events.append(_event(entry, now, expiry))
                entry["words"]["sources"].append(events[-1].id)
    done = (entry | {"type": "task_done"} for id, entry in before.items() if id not in after)
    return Poll([*(_event(entry, now) for entry in done), *events], after, problems)


def _event_type(task: Task, now: datetime, zone: tzinfo) -> str | None:
    until = _due_until(task, zone)
    if until and until <= now:
        return "task_overdue"
    return "task_due_today" if task.due_day(zone) == now.astimezone(zone).date() else None


def _due_until(task: Task, zone: tzinfo) -> datetime | None:
    day = task.due_day(zone)
    if day is None:
        return None
    return task.due_time() or datetime.combine(day + timedelta(days=1), time(), zone)


def _shell_announced(state: Record, task: Task, type: str, zone: tzinfo) -> bool:
    """The shell version kept the time it announced. A task due after that has recurred."""
    moment, day = parse_time(state.get(f"todo-{type}-{task.id}")), task.due_day(zone)
    return bool(moment and day and day <= moment.astimezone(zone).date())


def _entry(task: Task, type: str, last: Record) -> Record:
    """The text is an object of its own that cites its events, so `forget` removes only that."""
    earlier = strings(last.get("words", {}).get("sources"))
    return {
        "type": type,
        "key": f"todo-{task.id}",
        "words": {"content": task.content, "sources": earlier},
        "due": task.due,
        "task_id": task.id,
        "priority": task.priority,
    } | ({"recurring": True} if task.recurring else {})


def _event(entry: Record, now: datetime, expiry: datetime | None = None) -> Event:
    payload = dict(entry)
    type = payload.pop("type")
    payload["content"] = payload.pop("words", {}).get("content", "")
    id = f"todo-{type}-{payload.get('task_id')}-{digest(str(payload), stamp(now), length=6)}"
    return Event(id, "todoist", type, now, _IMPORTANCE[type], expiry, type != "task_done", payload)
