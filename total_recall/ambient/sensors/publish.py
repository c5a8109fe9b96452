"""Puts events on the bus, each once, also as a program prints them: one JSON object a line."""

from collections.abc import Sequence
from dataclasses import replace

from total_recall.core import limits
from total_recall.core.text.display import counted, digest
from total_recall.core.workspace.home import Report, Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import Record, find_line_fault, parse_record, read_records
from total_recall.store.events.agenda import KINDS, MAIL, MEETING
from total_recall.store.events.bus import REUSED, BadEvent, Bus, Event

_NAMED_FAULTS = 10


def read_events(
    workspace: Workspace, text: str, source: str
) -> tuple[list[tuple[Event, Record]], list[str]]:
    """Each event with its object, and the faults. `source` is for the events that name none."""
    now = workspace.now()
    events, faults = [], []
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        try:
            record = _record(line)
            events.append((Event.from_record(record, now, workspace.zone, source=source), record))
        except BadEvent as error:
            faults.append(f"line {number} was skipped: {error}")
    if len(faults) > _NAMED_FAULTS:
        faults[_NAMED_FAULTS:] = [f"{len(faults):,} lines were skipped in all"]
    return events, faults


def _record(line: str) -> Record:
    if len(line) > limits.LINE_BYTES:
        raise BadEvent(f"it is over the limit of {limits.LINE_BYTES >> 20} MB")
    record = parse_record(line)
    if record is None:
        fault = find_line_fault(line) or "is not a JSON object; write one a line, as `jq -c` does"
        raise BadEvent(f"it {fault}")
    return record


def publish(workspace: Workspace, events: Sequence[Event], plan: Plan) -> list[Event]:
    """Commit the plan together with the events that are not on the bus yet, and return those."""
    if not events:
        workspace.commit(plan)
        return []
    bus = Bus(workspace)
    with workspace.lock("publish"):
        new = _not_on(workspace, bus, events)
        bus.append(plan, new)
        workspace.commit(plan)
    return new


def emit(workspace: Workspace, text: str) -> Report:
    printed, faults = read_events(workspace, text, "manual")
    added = publish(workspace, [event for event, _ in printed], Plan())
    repeats = len(printed) - len(added)
    summary = counted(len(added), "new event")
    summary += f"; {repeats:,} already on the bus." if repeats else "."
    lines = [summary, *(map(describe, added) if workspace.dry_run else ())]
    data = {"added": len(added), "repeats": repeats, "ids": [event.id for event in added]}
    return Report("\n".join(lines), data, faults)


def describe(event: Event) -> str:
    return f"  {event.importance:.2f}  {event.source}/{event.type}  {event.title}"


def _not_on(workspace: Workspace, bus: Bus, events: Sequence[Event]) -> list[Event]:
    records = read_records(bus.path, lambda _: None)  # rumination names the bad lines
    latest = {str(record.get("id")).partition(REUSED)[0]: record for record in records}
    latest = {str(record.get("id")): record for record in records} | latest
    new = []
    for event in events:
        # Two programs may both count from 1, and insights cite events by id alone.
        if latest.get(event.id, {}).get("source") not in (None, event.source):
            event = replace(event, id=f"{event.source}-{event.id}")
        id, last = event.id, latest.get(event.id)
        if last is not None:
            # The id of a mail or a meeting stands for what it says, however that is rated.
            if KINDS.get(event.type) in (MAIL, MEETING) or _news_of(workspace, last) == event.news:
                continue
            mark = digest(str(last.get("id")), event.news, str(event.timestamp), length=6)
            event = replace(event, id=f"{id}{REUSED}{mark}")
        latest[id] = event.to_record()
        new.append(event)
    return new


def _news_of(workspace: Workspace, record: Record) -> str:
    try:
        return Event.from_record(record, workspace.now(), workspace.zone).news
    except BadEvent:
        return ""
