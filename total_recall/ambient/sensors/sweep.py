"""Polls the sources side by side, commits what they found, and prunes the bus."""

import importlib
from collections.abc import Iterable
from datetime import timedelta
from functools import partial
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
    sources = enabled_sources(workspace)
    polls = _Round(workspace)
    polls.outages.forget_all_but({source.name for source in sources})
    polls.poll(choose(sources, only) if only else sources)
    polls.outages.save(polls.plan)
    calendars = (polls.state(source) for source in sources if source.module == "calendars")
    found = without_false_cancellations(polls.events, calendars)
    events = publish(workspace, [*found, *polls.outages.events], polls.plan)
    pruned = _prune(workspace)
    summary = f"{counted(len(events), 'new event')} from {counted(len(polls.polled), 'connector')}"
    summary += f"; pruned {pruned:,}." if pruned else "."
    pauses = [
        f"  {name} asked not to be polled before {until}" for name, until in polls.paused.items()
    ]
    data = {
        "connectors": polls.polled,
        "events": [storable_values(event.to_record()) for event in events],
        "paused": polls.paused,
        "pruned": pruned,
    }
    return Report("\n".join([summary, *map(describe, events), *pauses]), data, polls.errors)


class _Round:
    """One poll of each source, gathered into one plan."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._new_states: dict[str, Record] = {}
        self.outages = Outages(workspace)
        self.plan = Plan()
        self.events: list[Event] = []
        self.polled: list[str] = []
        self.paused: dict[str, str] = {}
        self.errors: list[str] = []

    def poll(self, sources: list[Source]) -> None:
        jobs = {}
        for source in sources:
            if until := self.outages.paused_until(source.name):
                self.paused[source.name] = stamp(until)
            else:
                jobs[source] = Job(partial(_poll, self._workspace, source, self.state(source)))
        for source, job in jobs.items():
            self.polled.append(source.name)
            try:
                self._keep(source, _result(source, job))
            except Exception as error:  # whatever one connector does, the others go on
                self._fail(source, explain(error), getattr(error, "retry_after", None))

    def state(self, source: Source) -> Record:
        """After its poll, or as saved if it has had none."""
        return self._new_states.get(source.name) or read_json(self._state_path(source))

    def _keep(self, source: Source, poll: Poll) -> None:
        if poll.state != self.state(source):
            self._new_states[source.name] = poll.state
            self.plan.write_json(self._state_path(source), poll.state)
        self.events += poll.events
        for path, edit in poll.edits:
            self.plan.edit(path, edit)
        for problem in poll.problems:
            self._workspace.warn(one_line(f"{source.name}: {problem}"))
        if poll.error:
            self._fail(source, poll.error)
        else:
            self.outages.worked(source.name)

    def _fail(self, source: Source, error: str, retry_after: float | None = None) -> None:
        self.errors.append(one_line(f"{source.name}: {error}"))
        self.outages.failed(source.name, error, retry_after)

    def _state_path(self, source: Source) -> Path:
        return self._workspace.paths.sensor_state / f"{source.name.replace('/', '%2F')}.json"


def _poll(workspace: Workspace, source: Source, state: Record) -> Poll:
    module = importlib.import_module(f"total_recall.connectors.{source.module}")
    return cast(Connector, module).poll(workspace, source, state)


def _result(source: Source, job: Job[Poll]) -> Poll:
    if not job.wait(source.deadline.left() + _GRACE_SECONDS):
        raise Failure(
            f"did not finish in {source.deadline.seconds:g} s; "
            "if it is only slow, raise connectors.timeout_seconds"
        )
    return job.result()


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
