"""Events, and the bus: a JSONL file that anything may append to, with rumination's cursor in it.

The cursor lists the fingerprints of the lines that have been dealt with. Unlike an offset, it lets
rumination take the most important first, and it holds however the file is rewritten.
"""

import contextlib
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta, tzinfo
from pathlib import Path
from typing import NamedTuple

from total_recall.core import limits
from total_recall.core.clock import parse_expiry, parse_time, stamp
from total_recall.core.text.display import digest, one_line, shorten
from total_recall.core.text.encoding import read_exactly, read_text
from total_recall.core.text.redact import storable_values
from total_recall.core.text.values import flag, number
from total_recall.core.workspace.files import version_of
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import (
    Record,
    find_line_fault,
    parse_record,
    read_records,
    record_after_tear,
    to_jsonl,
)

_TITLE_KEYS = ("title", "subject", "content", "summary", "message", "text")
_SHELL_FIELDS = ("consumed", "consumer_watermark")

# Joins an id that is used again for something new to what sets the new event apart.
REUSED = "~"

# The stage that reads the bus. Whoever changes the cursor holds its lock.
READER = "rumination"

# The shell version marked what it had handled in the line itself.
_CONSUMED = r'"consumed"\s*:\s*true'


class BadEvent(ValueError):
    """Says which field is wrong, and what it should be."""


@dataclass(frozen=True, slots=True)
class Event:
    id: str
    source: str
    type: str
    timestamp: datetime
    importance: float = 0.5
    expires_at: datetime | None = None
    actionable: bool = False
    payload: Record = field(default_factory=dict)

    @classmethod
    def from_record(
        cls, record: Record, now: datetime, zone: tzinfo, *, source: str = "manual", id: str = ""
    ) -> "Event":
        """Redact and check a record. Unknown fields join the payload; `id` is a fallback."""
        fields = {
            key.strip().lower(): value for key, value in record.items() if key not in _SHELL_FIELDS
        }
        fields = storable_values(fields)
        payload = fields.pop("payload", None)
        if not isinstance(payload, dict):
            payload = {"text": payload} if payload else {}
        unknown = {key: value for key, value in fields.items() if key not in cls.__slots__}
        payload = unknown | payload
        if not payload and not fields.get("type"):
            raise BadEvent('it says nothing; give it a "type", or a "payload" with a "title"')
        timestamp = _time(fields, "timestamp", zone) or now
        id = str(fields.get("id") or id)
        return cls(
            id=id or f"e-{digest(repr(fields), repr(payload), stamp(timestamp))}",
            source=one_line(str(fields.get("source") or source)),
            type=one_line(str(fields.get("type") or "event")),
            timestamp=timestamp,
            importance=_importance(fields.get("importance")),
            expires_at=_time(fields, "expires_at", zone),
            actionable=flag(fields.get("actionable")),
            payload=payload,
        )

    def to_record(self) -> Record:
        times = {
            "timestamp": stamp(self.timestamp),
            "expires_at": self.expires_at and stamp(self.expires_at),
        }
        return {name: getattr(self, name) for name in self.__slots__} | times

    @property
    def title(self) -> str:
        named = next((self.payload[key] for key in _TITLE_KEYS if self.payload.get(key)), None)
        title = named or self.type.replace("_", " ").capitalize()
        if self.payload and not named:
            title += ": " + ", ".join(f"{key} {value}" for key, value in self.payload.items())
        return shorten(one_line(str(title)[:2000]), 300)

    @property
    def marked_urgent(self) -> bool:
        tags = self.payload.get("tags")
        return flag(self.payload.get("urgent")) or (isinstance(tags, list) and "urgent" in tags)

    @property
    def news(self) -> str:
        """Stays the same while a monitor repeats itself, although its figures move."""
        level = sum(self.importance >= least for least in (0.5, 0.85, limits.EMERGENCY))
        return digest(self.type, without_numbers(self.title), f"{self.marked_urgent} {level}")


def without_numbers(title: str) -> str:
    return re.sub(r"\d+(?:[.,:]\d+)*", "0", title.casefold())


def _time(fields: Record, key: str, zone: tzinfo) -> datetime | None:
    value = fields.get(key)
    if value in (None, "", "null"):
        return None
    moment = (parse_expiry if key == "expires_at" else parse_time)(value, zone)
    if moment is None:
        raise BadEvent(
            f"its {key} is {shorten(repr(value), 40)}; use a time like 2031-04-08T09:15:00Z"
        )
    return moment


def _importance(value: object) -> float:
    importance = 0.5 if value is None else number(value, -1, 2, -1)
    if not 0 <= importance <= 1:
        raise BadEvent(f"its importance is {shorten(repr(value), 40)}; use a number from 0 to 1")
    return importance


class Unread(NamedTuple):
    # By fingerprint, in the order of the file.
    events: dict[str, Event]
    # What is wrong with each line that is no event. Report these, then mark them read too.
    faults: dict[str, str]


class _Line(NamedTuple):
    number: int
    key: str
    text: str
    # Whether its newline has been written.
    finished: bool


class Bus:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._now = workspace.now()
        self.path = workspace.paths.bus
        self._cursor_path = workspace.paths.state / "cursors" / f"bus-{READER}.jsonl"
        # The version of the file that `unread` last went through, and its lines still to be marked.
        self._scanned = ""
        self._unmarked: set[str] = set()

    def append(self, plan: Plan, events: Iterable[Event]) -> None:
        plan.append_records(self.path, (storable_values(event.to_record()) for event in events))

    def unread(self) -> Unread:
        unread, version = Unread({}, {}), version_of(self.path)
        # Fingerprints cost a second for 100,000 lines, which an idle run must not pay.
        if not version or f'"{version}"' in read_text(self._cursor_path):
            return unread
        self._now = self._workspace.now()  # a run reads again after a model has thought
        done = self._read_times()
        for line in _lines(self._text()):
            if line.key in done:
                continue
            try:
                record = self._record(line)
                if record is not None and record.get("consumed") is not True:
                    unread.events[line.key] = self._event(line, record)
            except BadEvent as error:
                unread.faults[line.key] = f"{self.path}, line {line.number} was skipped: {error}"
        self._scanned, self._unmarked = version, {*unread.events, *unread.faults}
        return unread

    def mark_read(self, plan: Plan, keys: Collection[str]) -> None:
        """With the last line that `unread` gave, the file's version is recorded as read too."""
        entry = {"at": stamp(self._workspace.now()), "lines": list(keys)}
        self._unmarked.difference_update(keys)
        if self._scanned and not self._unmarked:
            entry["read_version"], self._scanned = self._scanned, ""
        if keys or "read_version" in entry:
            plan.append_records(self._cursor_path, [entry])

    def all_events(self) -> Iterator[Event]:
        """Read or not, and also those that were pruned while cited."""
        return self._events(_lines(f"{self._text()}\n{self._text(self._workspace.paths.cited)}"))

    def each_line(self, text: str) -> Iterator[tuple[str, Event | None]]:
        """The lines of a file of events as they are written, each with its event."""
        for line in _lines(text):
            yield line.text + "\n" * line.finished, next(self._events([line]), None)

    def prunable(self, age: timedelta) -> set[str]:
        """The lines that were read longer ago than `age`."""
        text, before = self._text(), self._now - age
        old = {key for key, read_at in self._read_times().items() if read_at < before}
        if not old and not re.search(_CONSUMED, text):
            return set()
        return {line.key for line in _lines(text) if line.key in old or _was_consumed(line, before)}

    def prune(self, plan: Plan, keys: Collection[str], cited: Collection[str]) -> None:
        """Drop lines, keeping the events whose ids are cited."""
        lines = list(_lines(self._text()))
        dropped = self._events(line for line in lines if line.key in keys)
        plan.append_records(
            self._workspace.paths.cited, (e.to_record() for e in dropped if e.id in cited)
        )
        plan.edit(self.path, lambda text: _without(keys, text))
        plan.in_place.add(self.path)
        # Repeated lines are numbered, so dropping one renumbers the others.
        copies: Counter[str] = Counter()
        new_keys = {
            line.key: _fingerprint(line.text, copies) for line in lines if line.key not in keys
        }
        entries = []
        for entry in read_records(self._cursor_path):
            if kept := [new_keys[key] for key in entry.get("lines", []) if key in new_keys]:
                entries.append({"at": entry.get("at"), "lines": kept})
        plan.write(self._cursor_path, to_jsonl(entries))

    def _record(self, line: _Line) -> Record | None:
        """None while its writer may still be at work."""
        if len(line.text) > limits.LINE_BYTES:
            raise BadEvent(f"it is over the limit of {limits.LINE_BYTES >> 20} MB")
        record = parse_record(line.text)
        if record is None and (fault := find_line_fault(line.text)):
            raise BadEvent(f"it {fault}")
        if record is None and line.finished:
            if (record := record_after_tear(line.text)) is None:
                raise BadEvent("it is not a JSON object")
            self._workspace.warn(f"{self.path}, line {line.number}: its torn start was skipped")
        return record

    def _event(self, line: _Line, record: Record) -> Event:
        return Event.from_record(record, self._now, self._workspace.zone, id=f"e-{line.key}")

    def _events(self, lines: Iterable[_Line]) -> Iterator[Event]:
        """Passes over what is no event, which `unread` reports."""
        for line in lines:
            with contextlib.suppress(BadEvent):
                record = parse_record(line.text) or record_after_tear(line.text)
                yield self._event(line, record or {})

    def _text(self, path: Path | None = None) -> str:
        return read_exactly(path or self.path) or ""

    def _read_times(self) -> dict[str, datetime]:
        """When each line was read, by fingerprint."""
        times: dict[str, datetime] = {}
        for entry in read_records(self._cursor_path):
            times |= dict.fromkeys(entry.get("lines", []), parse_time(entry.get("at")) or self._now)
        return times


def _lines(text: str) -> Iterator[_Line]:
    lines = text.split("\n")
    copies: Counter[str] = Counter()
    for place, line in enumerate(lines, 1):
        if line.strip():
            yield _Line(place, _fingerprint(line, copies), line, place < len(lines))


def _fingerprint(line: str, copies: Counter[str]) -> str:
    key = digest(line.strip(), length=14)
    copies[key] += 1
    return key if copies[key] == 1 else f"{key}-{copies[key]}"


def _was_consumed(line: _Line, before: datetime) -> bool:
    record = ('"consumed"' in line.text and parse_record(line.text)) or {}
    return (
        record.get("consumed") is True and (parse_time(record.get("timestamp")) or before) < before
    )


def _without(keys: Collection[str], text: str) -> str:
    kept = (line for line in _lines(text) if line.key not in keys)
    return "".join(f"{line.text}\n" if line.finished else line.text for line in kept)
