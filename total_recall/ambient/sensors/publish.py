"""Puts events on the bus, each once."""

from collections.abc import Sequence
from dataclasses import replace

from total_recall.ambient.sensors.lines import read_events
from total_recall.core.text.display import counted
from total_recall.core.workspace.home import Report, Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import read_records
from total_recall.store.events.bus import Bus, Event


def publish(workspace: Workspace, events: Sequence[Event], plan: Plan) -> list[Event]:
    """Commit the plan together with the events that are not on the bus yet, and return those."""
    if not events:
        workspace.commit(plan)
        return []
    bus = Bus(workspace)
    with workspace.lock("publish"):
        new = _not_on(bus, events)
        bus.append(plan, new)
        workspace.commit(plan)
    return new


def emit(workspace: Workspace, text: str) -> Report:
    printed = read_events(workspace, text, "manual")
    added = publish(workspace, [event for event, _ in printed.events], Plan())
    repeats = len(printed.events) - len(added)
    summary = counted(len(added), "new event")
    summary += f"; {repeats:,} already on the bus." if repeats else "."
    lines = [summary, *(map(describe, added) if workspace.dry_run else ())]
    data = {"added": len(added), "repeats": repeats, "ids": [event.id for event in added]}
    return Report("\n".join(lines), data, printed.faults)


def describe(event: Event) -> str:
    return f"  {event.importance:.2f}  {event.source}/{event.type}  {event.title}"


def _not_on(bus: Bus, events: Sequence[Event]) -> list[Event]:
    records = read_records(bus.path, lambda _: None)  # rumination names the bad lines
    owners = {str(record.get("id")): record.get("source") for record in records}
    new = []
    for event in events:
        # Two programs may both count from 1, and insights cite events by id alone.
        if owners.get(event.id) not in (None, event.source):
            event = replace(event, id=f"{event.source}-{event.id}")
        if event.id not in owners:
            owners[event.id] = event.source
            new.append(event)
    return new
