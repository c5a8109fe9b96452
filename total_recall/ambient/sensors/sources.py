"""What a connector is given and gives back, which sources are on, and which are failing."""

from collections.abc import Collection, Iterator, Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple, Protocol

from total_recall.core import limits
from total_recall.core.clock import parse_time, stamp
from total_recall.core.errors import BadUsage
from total_recall.core.outside.http import Deadline
from total_recall.core.settings.ambient import Connectors, Mailbox
from total_recall.core.settings.schema import enabled_packages
from total_recall.core.text.display import digest, one_line, shorten
from total_recall.core.text.redact import redact
from total_recall.core.text.values import number, suggestion
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.installed import usable_plugins
from total_recall.core.workspace.plan import Edit, Plan
from total_recall.core.workspace.records import Record, read_json
from total_recall.store.events.bus import Event

FAILURES_BEFORE_EVENT = 3


class Source(NamedTuple):
    """One calendar, mailbox, feed or program. Each has its own state, and fails by itself."""

    # Such as `todoist` or `mail.work`.
    name: str
    # Its connector's file in connectors/.
    module: str
    deadline: Deadline

    @property
    def kind(self) -> str:
        """`mail` for `mail.work`."""
        return self.name.partition(".")[0]

    @property
    def label(self) -> str:
        """The name that the user chose: `work` for `mail.work`."""
        return self.name.partition(".")[2] or self.name


class Poll(NamedTuple):
    events: Sequence[Event]
    state: Record
    # What was skipped while the rest was read.
    problems: Sequence[str] = ()
    # Why the poll counts as failed, although its events and state are good.
    error: str = ""
    # Changes to files that several sources share.
    edits: Sequence[tuple[Path, Edit]] = ()
    # For how many seconds the service asked to be left alone.
    retry_after: float | None = None


class Connector(Protocol):
    """A module in connectors/. It writes nothing, and raises a Failure if it can read nothing."""

    def poll(self, workspace: Workspace, source: Source, state: Record) -> Poll: ...


def enabled_sources(workspace: Workspace) -> list[Source]:
    settings = workspace.settings.connectors
    seconds = settings.timeout_seconds
    return [
        *(Source(name, module, Deadline(seconds)) for name, module in _built_in(settings)),
        *(
            Source(f"commands.{name}", "commands", Deadline(drop_in.timeout_seconds or seconds))
            for name, drop_in in settings.commands.items()
            if drop_in.enabled
        ),
        *(
            Source(f"packages.{name}", "packages", Deadline(seconds))
            for name in enabled_packages(settings.packages)
        ),
        *(
            Source(name, "plugins", Deadline(connector["seconds"] or seconds))
            for plugin in usable_plugins(workspace)
            for name, connector in plugin.sources().items()
        ),
    ]


def choose(sources: list[Source], name: str) -> list[Source]:
    """`mail.work` answers to that name, to `mail` and to `work`."""
    chosen = [source for source in sources if name in (source.name, source.kind, source.module)]
    if chosen := chosen or [source for source in sources if name == source.label]:
        return chosen
    names = [source.name for source in sources]
    hint = suggestion(name, names) or "; switch it on under `connectors` in the settings"
    raise BadUsage(f"{name} is not an enabled connector ({', '.join(names) or 'none is'}){hint}")


def mailboxes(settings: Connectors) -> dict[str, Mailbox]:
    """Every account, by the name of its source."""
    named = {f"mail.{name}": mailbox for name, mailbox in settings.mail.items()}
    return {"gmail": settings.gmail, "ionos": settings.ionos, **named}


def _built_in(settings: Connectors) -> Iterator[tuple[str, str]]:
    """Each source's name and module."""
    calendar = settings.calendar
    if calendar.enabled:
        has_main = calendar.url or calendar.keyring_password or calendar.provider == "gog"
        if has_main or not calendar.urls:
            yield "calendar", "calendars"
        yield from ((f"calendar.{name}", "calendars") for name in calendar.urls)
    yield from ((f"caldav.{name}", "calendars") for name, x in settings.caldav.items() if x.enabled)
    if settings.todoist.enabled:
        yield "todoist", "todoist"
    if settings.github.enabled:
        yield "github", "github"
    yield from ((name, "mail") for name, mailbox in mailboxes(settings).items() if mailbox.enabled)
    if settings.fitbit.enabled:
        yield "fitbit", "fitbit"
    if settings.feeds.enabled:
        # With no address there is still one source, which says what is missing.
        names = [f"feeds.{name}" for name in settings.feeds.urls] or ["feeds"]
        yield from ((name, "feeds") for name in names)
    if settings.filewatch.enabled:
        yield "filewatch", "filewatch"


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
