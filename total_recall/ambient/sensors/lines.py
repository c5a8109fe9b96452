"""Events as a program prints them, one JSON object a line."""

from typing import NamedTuple

from total_recall.core import limits
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record, find_line_fault, parse_record
from total_recall.store.events.bus import BadEvent, Event

_NAMED_FAULTS = 10


class Printed(NamedTuple):
    # Each event with the object that it was read from.
    events: list[tuple[Event, Record]]
    faults: list[str]


def read_events(workspace: Workspace, text: str, source: str) -> Printed:
    """`source` is for the events that name none."""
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
    return Printed(events, faults)


def _record(line: str) -> Record:
    if len(line) > limits.LINE_BYTES:
        raise BadEvent(f"it is over the limit of {limits.LINE_BYTES >> 20} MB")
    record = parse_record(line)
    if record is None:
        fault = find_line_fault(line) or "is not a JSON object; write one a line, as `jq -c` does"
        raise BadEvent(f"it {fault}")
    return record
