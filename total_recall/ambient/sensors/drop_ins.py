"""Tells what is new among the events of a connector that keeps no memory of its own."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

from total_recall.ambient.sensors.connector import Poll, Source
from total_recall.ambient.sensors.lines import read_events
from total_recall.core import limits
from total_recall.core.clock import parse_time, stamp
from total_recall.core.outside.programs import ProgramFailed, run_program
from total_recall.core.text.display import digest
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record

# How long an event is remembered once it is no longer printed. Without an id, the same words may
# be news again: a backup that failed on Monday can fail on Thursday.
_KEPT_WITH_ID = timedelta(days=limits.SEEN_WITH_ID_DAYS)
_KEPT_WITHOUT_ID = timedelta(hours=limits.SEEN_WITHOUT_ID_HOURS)


def poll_program(
    workspace: Workspace,
    source: Source,
    state: Record,
    command: Sequence[str],
    variables: Mapping[str, str],
    folder: Path,
) -> Poll:
    variables = {**variables, "TOTAL_RECALL_WORKSPACE": str(workspace.root)}
    try:
        output = run_program(command, variables, seconds=source.deadline.seconds, folder=folder)
    except ProgramFailed as error:
        return news_in(workspace, source, error.output, state, str(error))
    return news_in(workspace, source, output, state)


def news_in(
    workspace: Workspace, source: Source, lines: str, state: Record, error: str = ""
) -> Poll:
    """`error` is why the lines may not be all that there are."""
    now = workspace.now()
    printed = read_events(workspace, lines, source.label)
    seen = dict(state) if error else _still_remembered(state, now)
    events = []
    for event, record in printed.events:
        if str(record.get("id")) == event.id:
            mark, kept = digest(event.id), _KEPT_WITH_ID
        else:
            mark, kept = digest(json.dumps(record, sort_keys=True)), _KEPT_WITHOUT_ID
            event = replace(event, id=f"{source.label}-{digest(mark, stamp(now))}")
        if mark not in state:
            events.append(event)
        seen[mark] = stamp(now + kept)
    if printed.faults and not printed.events:
        return Poll([], state, printed.faults, error or "it printed no event that could be read")
    return Poll(events, seen, printed.faults, error)


def _still_remembered(state: Record, now: datetime) -> Record:
    return {mark: until for mark, until in state.items() if (parse_time(until) or now) > now}
