"""What rumination concluded. Each run is one record in a daily file, with its insights inside."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta, tzinfo
from pathlib import Path
from typing import NamedTuple

from total_recall.core import limits
from total_recall.core.clock import parse_expiry, parse_time, stamp
from total_recall.core.origin import Origin, as_origin
from total_recall.core.text.display import digest, one_line
from total_recall.core.text.senders import address_in
from total_recall.core.text.values import flag, number, strings
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record, read_records
from total_recall.store.events.bus import REUSED, Event

THREADS = ("observation", "reasoning", "memory", "planning")
BUILT_IN = "built-in engine"

_URGENT_WORDS = ("urgent", "urgency")
_UNKNOWN_AGE = timedelta(hours=168)


class Signal(NamedTuple):
    """What the user's rules and mutes know of the event behind an insight."""

    source: str = ""
    type: str = ""
    # An address. Empty if it was forged.
    sender: str = ""
    subject: str = ""

    @classmethod
    def of(cls, event: Event) -> "Signal":
        payload = event.payload
        sender = "" if payload.get("forged") else address_in(str(payload.get("from") or "")[:400])
        source = payload.get("account") if event.type == "email_important" else None
        return cls(str(source or event.source), event.type, sender, event.title)


@dataclass(frozen=True, slots=True)
class Insight:
    id: str
    timestamp: datetime
    thread: str
    content: str
    importance: float
    expires: datetime | None = None
    tags: tuple[str, ...] = ()
    origin: Origin = "external"
    # The ids of the events and notes that it cites.
    sources: tuple[str, ...] = ()
    urgent: bool = False
    # For the buffer only: it never alerts, however important it is.
    routine: bool = False
    # The meetings and tasks that it depends on. It is withdrawn when one changes or ends.
    about: tuple[str, ...] = ()
    # Written by rules, not by a model.
    built_in: bool = False
    signal: Signal = field(default_factory=Signal)
    # When its event took place, which may be long before it was noticed.
    happened: datetime | None = None
    # Why it was taken for urgent.
    reason: str = ""
    # It stays out of the buffer: for good, or until then.
    minor: bool = False
    shown_from: datetime | None = None

    @property
    def is_emergency(self) -> bool:
        return self.urgent and self.importance >= limits.EMERGENCY

    @property
    def episode(self) -> str:
        """The same for repeats of one event, but not for one that has become an emergency."""
        # A reused id has said something else in between, so its words are news again.
        renewed = (source for source in self.sources if REUSED in source)
        is_finding = self.about and not self.happened  # its id already tells news from repeats
        occasion = self.id if is_finding else self.is_emergency if self.urgent else self.expires
        return digest(self.content, self.signal.source, str(occasion), *renewed)

    def is_soon_after(self, moment: datetime) -> bool:
        """A monitor may repeat itself hourly. A pager does so within minutes."""
        return abs(self.timestamp - moment) < timedelta(hours=1 if self.signal.sender else 3)

    def has_expired(self, now: datetime) -> bool:
        return self.expires is not None and self.expires <= now

    def expires_within(self, span: timedelta, now: datetime) -> bool:
        return self.expires is not None and self.expires - now <= span

    def to_note(self) -> Record:
        """Its entry in a record's `rumination_notes`."""
        optional = {
            "urgent": self.urgent,
            "routine": self.routine,
            "about": list(self.about),
            "signal": {name: value for name, value in self.signal._asdict().items() if value},
            "happened": self.happened and stamp(self.happened),
            "reason": self.reason,
            "minor": self.minor,
            "shown_from": self.shown_from and stamp(self.shown_from),
        }
        return {
            "id": self.id,
            "thread": self.thread,
            "content": self.content,
            "importance": self.importance,
            "expires": self.expires and stamp(self.expires),
            "tags": list(self.tags),
            "origin": self.origin,
            "sources": list(self.sources),
        } | {key: value for key, value in optional.items() if value}


def insight_id(*subject: str) -> str:
    """From what the insight is about, so that a second thought on it has the same id."""
    return f"i-{digest(*subject)}"


def parse_insights(record: Record, now: datetime, zone: tzinfo = UTC) -> list[Insight]:
    """The insights of one rumination record. Any field may be missing or malformed."""
    written = parse_time(record.get("timestamp")) or now - _UNKNOWN_AGE
    notes = record.get("rumination_notes")
    return [
        parse_insight(note, written, zone, built_in=record.get("model") == BUILT_IN)
        for note in (notes if isinstance(notes, list) else [])
        if isinstance(note, dict) and isinstance(note.get("content"), str)
        if note["content"].strip()
    ]


def parse_insight(
    note: Record, written: datetime, zone: tzinfo = UTC, *, built_in: bool = False
) -> Insight:
    content = one_line(str(note.get("content", "")))
    tags = tuple(filter(None, strings(note.get("tags"))))
    marks = [mark.lower() for mark in (*tags, *strings(note.get("flags")))]
    return Insight(
        id=str(note.get("id") or insight_id(content, str(note.get("expires")))),
        timestamp=written,
        thread=str(note.get("thread") or "observation").strip().lower(),
        content=content,
        importance=number(note.get("importance"), 0, 1, 0.5),
        expires=parse_expiry(note.get("expires"), zone),
        tags=tags,
        # The shell version mixed mail into its insights and kept no origin.
        origin=as_origin(note.get("origin"), "external"),
        sources=tuple(strings(note.get("sources"))),
        urgent=any(word in marks or flag(note.get(word)) for word in _URGENT_WORDS),
        routine=flag(note.get("routine")),
        about=tuple(strings(note.get("about"))),
        built_in=built_in,
        signal=parse_signal(note.get("signal")),
        happened=parse_time(note.get("happened")),
        reason=one_line(str(note.get("reason") or "")),
        minor=flag(note.get("minor")),
        shown_from=parse_time(note.get("shown_from")),
    )


def parse_signal(value: object) -> Signal:
    fields = value if isinstance(value, dict) else {}
    return Signal(*(str(fields.get(name) or "") for name in Signal._fields))


def rumination_files(workspace: Workspace) -> list[Path]:
    """Oldest first."""
    return sorted(workspace.paths.rumination.glob("????-??-??.jsonl"))


def cited_event_ids(workspace: Workspace) -> set[str]:
    """The id of everything that any insight cites."""
    now = workspace.now()
    return {
        source
        for path in rumination_files(workspace)
        for record in read_records(path)
        for insight in parse_insights(record, now)
        for source in insight.sources
    }


class History:
    def __init__(self, workspace: Workspace, last_day: date | None = None) -> None:
        self._now, self._zone = workspace.now(), workspace.zone
        self.insights: dict[str, Insight] = {}
        # The ids of insights, and the keys of meetings and tasks that moved or ended.
        self._withdrawn: set[str] = set()
        for path in history_files(workspace, last_day or workspace.today()):
            for record in read_records(path, workspace.warn):
                self.add(record)

    def add(self, record: Record) -> None:
        if keys := set(strings(record.get("withdrawn"))):
            self._withdrawn |= keys
            self.insights = {
                id: insight
                for id, insight in self.insights.items()
                if keys.isdisjoint((id, *insight.about))
            }
        for insight in parse_insights(record, self._now, self._zone):
            self.insights[insight.id] = insight

    def live(self) -> list[Insight]:
        return [
            insight
            for insight in self.insights.values()
            if not insight.has_expired(self._now) and not _is_debris(insight)
        ]

    def since(self, moment: datetime) -> list[Insight]:
        return [insight for insight in self.insights.values() if insight.timestamp >= moment]

    def has_withdrawn(self, id: str, about: Iterable[str]) -> bool:
        """Also right for an insight that is older than the history."""
        return id not in self.insights and not self._withdrawn.isdisjoint((id, *about))


def history_files(workspace: Workspace, last_day: date) -> list[Path]:
    # Tomorrow has a file if the user has since moved to a zone further west.
    days = (last_day - timedelta(days_ago) for days_ago in range(limits.HISTORY_DAYS - 1, -2, -1))
    return [workspace.paths.rumination / f"{day}.jsonl" for day in days]


def _is_debris(insight: Insight) -> bool:
    """The shell version stored the replies that it could not parse."""
    return "debug" in insight.tags and insight.importance <= 0.3
