"""Polls the sources side by side, commits what they found, and prunes the bus."""

import importlib
from collections.abc import Iterable
from datetime import timedelta
from functools import partial
from itertools import chain
from pathlib import Path
from typing import cast

from total_recall.ambient.sensors.publish import describe, publish
from total_recall.ambient.sensors.sources import (
    Connector,
    Outages,
    Poll,
    Source,
    choose,
    enabled_sources,
)
from total_recall.core.clock import stamp
from total_recall.core.errors import Failure, explain
from total_recall.core.outside.http import Job
from total_recall.core.text.display import counted, one_line
from total_recall.core.text.redact import storable_values
from total_recall.core.text.values import at
from total_recall.core.workspace.home import Report, Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import Record, read_json
from total_recall.store.events.bus import READER, Bus, Event

# Lets a connector that has hit its own deadline stop its program and say so itself.
_GRACE_SECONDS = 0.5


def without_false_cancellations(events: Iterable[Event], states: Iterable[Record]) -> list[Event]:
    """`states` are those of all calendars. The last one that a meeting leaves announces that."""
    known = (each for state in states for each in state.get("known", ()))
    held = [at(each, "key") for each in known if not at(each, "cancelled")]
    return [
        event
        for event in events
        if event.type != "event_cancelled" or event.payload.get("key", "") not in held
    ]


def sweep(workspace: Workspace, only: str | None = None) -> Report:
    sources, outages, plan = enabled_sources(workspace), Outages(workspace), Plan()
    outages.forget_all_but({source.name for source in sources})
    chosen = choose(sources, only) if only else sources
    paused = {one.name: stamp(until) for one in chosen if (until := outages.paused_until(one.name))}
    jobs = {one: Job(partial(_poll, workspace, one)) for one in chosen if one.name not in paused}
    polls = {source: _result(workspace, source, job) for source, job in jobs.items()}
    for source, poll in polls.items():
        _keep(workspace, plan, outages, source, poll)
    outages.save(plan)
    states = (
        polls[source].state if source in polls else _state(workspace, source)
        for source in sources
        if source.module == "calendars"
    )
    found = without_false_cancellations(chain(*(poll.events for poll in polls.values())), states)
    events = publish(workspace, [*found, *outages.events], plan)
    pruned = _prune(workspace)
    summary = f"{counted(len(events), 'new event')} from {counted(len(polls), 'connector')}"
    summary += f"; pruned {pruned:,}." if pruned else "."
    pauses = [f"  {name} asked not to be polled before {until}" for name, until in paused.items()]
    data = {
        "connectors": [source.name for source in polls],
        "events": [storable_values(event.to_record()) for event in events],
        "paused": paused,
        "pruned": pruned,
    }
    errors = [one_line(f"{one.name}: {poll.error}") for one, poll in polls.items() if poll.error]
    return Report("\n".join([summary, *map(describe, events), *pauses]), data, errors)


def _poll(workspace: Workspace, source: Source) -> Poll:
    module = importlib.import_module(f"total_recall.connectors.{source.module}")
    return cast(Connector, module).poll(workspace, source, _state(workspace, source))


def _result(workspace: Workspace, source: Source, job: Job[Poll]) -> Poll:
    try:
        if not job.wait(source.deadline.left() + _GRACE_SECONDS):
            raise Failure(
                f"did not finish in {source.deadline.seconds:g} s; "
                "if it is only slow, raise connectors.timeout_seconds"
            )
        return job.result()
    except Exception as error:  # whatever one connector does, the others go on
        reason, pause = explain(error) or "it failed", getattr(error, "retry_after", None)
        return Poll([], _state(workspace, source), error=reason, retry_after=pause)


def _keep(workspace: Workspace, plan: Plan, outages: Outages, source: Source, poll: Poll) -> None:
    if poll.state != _state(workspace, source):
        plan.write_json(_state_path(workspace, source), poll.state)
    for path, edit in poll.edits:
        plan.edit(path, edit)
    for problem in poll.problems:
        workspace.warn(one_line(f"{source.name}: {problem}"))
    if poll.error:
        outages.failed(source.name, poll.error, poll.retry_after)
    else:
        outages.worked(source.name)


def _state(workspace: Workspace, source: Source) -> Record:
    return read_json(_state_path(workspace, source))


def _state_path(workspace: Workspace, source: Source) -> Path:
    return workspace.paths.sensor_state / f"{source.name.replace('/', '%2F')}.json"


def _prune(workspace: Workspace) -> int:
    bus = Bus(workspace)
    old = bus.prunable(timedelta(hours=workspace.settings.thresholds.sensor_prune_hours))
    if not old:
        return 0
    from total_recall.store.events.insights import cited_event_ids

    with workspace.lock(READER, wait=False) as held:
        if not held:
            return 0  # the next sweep will do it
        plan = Plan()
        bus.prune(plan, old, cited_event_ids(workspace))
        workspace.commit(plan)
    return len(old)
