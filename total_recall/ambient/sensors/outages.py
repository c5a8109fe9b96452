"""Which sources are failing, since when, and which asked to be left alone for a while."""

from collections.abc import Collection
from datetime import datetime, timedelta
from typing import NamedTuple

from total_recall.ambient.sensors.sources import enabled_sources
from total_recall.core import limits
from total_recall.core.clock import parse_time, stamp
from total_recall.core.text.display import digest, one_line, shorten
from total_recall.core.text.redact import redact
from total_recall.core.text.values import number
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import Record, read_json
from total_recall.store.events.bus import Event

FAILURES_BEFORE_EVENT = 3


class Failing(NamedTuple):
    name: str
    error: str
    since: datetime
    # In a row.
    failures: int


def failing_connectors(workspace: Workspace) -> list[Failing]:
    """The enabled sources whose last poll failed."""
    outages = Outages(workspace)
    found = (outages.failing(source.name) for source in enabled_sources(workspace))
    return [failing for failing in found if failing]


class Outages:
    """Collects the outcomes of one sweep. `events` are those that the user should hear of."""

    def __init__(self, workspace: Workspace) -> None:
        self._now = workspace.now()
        self._path = workspace.paths.sensor_state / "health.json"
        self._saved = read_json(self._path)
        self._entries: dict[str, Record] = {
            name: entry for name, entry in self._saved.items() if isinstance(entry, dict)
        }
        self.events: list[Event] = []

    def failing(self, name: str) -> Failing | None:
        if not (entry := self._entries.get(name)):
            return None
        since = parse_time(entry.get("since")) or self._now
        failures = int(number(entry.get("failures"), 1, 1e9, 1))
        return Failing(name, str(entry.get("error")), since, failures)

    def paused_until(self, name: str) -> datetime | None:
        until = parse_time(self._entries.get(name, {}).get("paused_until"))
        return until if until and until > self._now else None

    def failed(self, name: str, error: str, retry_after: float | None) -> None:
        before = self.failing(name) or Failing(name, "", self._now, 0)
        error = shorten(one_line(redact(error)), 500)
        entry = {"error": error, "since": stamp(before.since), "failures": before.failures + 1}
        if retry_after:
            pause = timedelta(seconds=min(retry_after, limits.CONNECTOR_PAUSE_SECONDS))
            entry["paused_until"] = stamp(self._now + pause)
        self._entries[name] = entry
        if before.failures + 1 == FAILURES_BEFORE_EVENT:
            self._announce(before, "connector_failing", 0.7, f"keeps failing: {error}")

    def worked(self, name: str) -> None:
        self._clear(name, "works again")

    def forget_all_but(self, enabled: Collection[str]) -> None:
        for name in sorted(self._entries.keys() - enabled):
            self._clear(name, "is switched off")

    def save(self, plan: Plan) -> None:
        if self._entries != self._saved:
            plan.write_json(self._path, self._entries)

    def _clear(self, name: str, news: str) -> None:
        before = self.failing(name)
        self._entries.pop(name, None)
        if before and before.failures >= FAILURES_BEFORE_EVENT:
            self._announce(before, "connector_recovered", 0.1, news)

    def _announce(self, failing: Failing, type: str, importance: float, news: str) -> None:
        key = f"connector-{failing.name}"
        payload = {"key": key, "title": f"The {failing.name} connector {news}"}
        id = f"{key}-{digest(type, stamp(failing.since))}"
        self.events.append(Event(id, "sensor-sweep", type, self._now, importance, payload=payload))
