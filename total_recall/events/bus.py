"""The bus: a JSONL file that anything may append to, with a cursor for each of its readers.

A cursor lists the fingerprints of the lines that its reader has dealt with. Unlike an offset, it
lets a reader take the most important first, and it holds however the file is rewritten.
"""

import contextlib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from total_recall.clock import parse_time, stamp
from total_recall.events.event import BadEvent, Event
from total_recall.text.display import digest
from total_recall.text.encoding import decode, read_text
from total_recall.text.redact import redact_json
from total_recall.workspace.home import Workspace
from total_recall.workspace.plan import Plan
from total_recall.workspace.records import (
    MAX_LINE_BYTES,
    Record,
    parse_record,
    read_records,
    record_after_tear,
    to_jsonl,
)

READERS = ("rumination",)


class Unread(NamedTuple):
    # By fingerprint, in the order of the file.
    events: dict[str, Event]
    # What is wrong with each line that is no event. Report these, then mark them read too.
    faults: dict[str, str]


class Bus:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.path = workspace.paths.bus
        # Where events go that are pruned while something cites them.
        self.cited_path = self.path.with_name("cited.jsonl")

    def append(self, plan: Plan, events: Iterable[Event]) -> None:
        plan.append_records(self.path, (_redacted(event) for event in events))

    def ids(self) -> set[str]:
        return {str(record.get("id")) for record in read_records(self.path)}

    def unread(self, reader: str) -> Unread:
        """Hold `workspace.lock(reader)` from here until the events are marked read."""
        now, zone = self._workspace.now(), self._workspace.zone
        done = self._cursor(reader)
        unread = Unread({}, {})
        for number, key, line, finished in _lines(self._text()):
            if key in done:
                continue
            try:
                if len(line) > MAX_LINE_BYTES:
                    raise BadEvent(f"it is over the limit of {MAX_LINE_BYTES >> 20} MB")
                record = parse_record(line)
                if record is None and finished:
                    record = self._after_tear(line, number)
                # The shell version marked what it had handled in the line itself.
                if record is not None and record.get("consumed") is not True:
                    unread.events[key] = Event.from_record(record, now, zone, id=f"e-{key}")
            except BadEvent as error:
                unread.faults[key] = f"{self.path}, line {number} was skipped: {error}"
        return unread

    def all_events(self) -> Iterator[Event]:
        """Read or not, and also those that were pruned while cited."""
        now, zone = self._workspace.now(), self._workspace.zone
        for _, key, line, _ in _lines(f"{self._text()}\n{read_text(self.cited_path)}"):
            with contextlib.suppress(BadEvent):
                yield Event.from_record(
                    parse_record(line) or record_after_tear(line) or {}, now, zone, id=f"e-{key}"
                )

    def mark_read(self, plan: Plan, reader: str, keys: Collection[str]) -> None:
        if keys:
            plan.append_records(
                self._cursor_path(reader),
                [{"at": stamp(self._workspace.now()), "lines": list(keys)}],
            )

    def prunable(self, age: timedelta) -> set[str]:
        """The lines that every reader has had for longer than `age`."""
        cursors = [self._cursor(reader) for reader in READERS]
        before = self._workspace.now() - age
        old = set()
        for _, key, line, _ in _lines(self._text()):
            if all(key in cursor for cursor in cursors):
                read_at: datetime | None = max(cursor[key] for cursor in cursors)
            elif (
                '"consumed"' in line
                and (record := parse_record(line) or {}).get("consumed") is True
            ):
                read_at = parse_time(record.get("timestamp"))
            else:
                continue
            if read_at and read_at < before:
                old.add(key)
        return old

    def prune(self, plan: Plan, keys: Collection[str], cited: Collection[str]) -> None:
        """Drop lines, keeping the events whose ids are cited. Hold every reader's lock."""
        kept_records = []
        renamed: dict[str, str] = {}
        copies: Counter[str] = Counter()
        for _, key, line, _ in _lines(self._text()):
            if key not in keys:
                # Repeated lines are numbered, so dropping one renumbers the others.
                renamed[key] = _fingerprint(line, copies)
            elif (record := parse_record(line)) and str(record.get("id") or f"e-{key}") in cited:
                now, zone = self._workspace.now(), self._workspace.zone
                kept_records.append(Event.from_record(record, now, zone, id=f"e-{key}").to_record())
        plan.append_records(self.cited_path, kept_records)
        plan.edit(
            self.path,
            lambda text: "".join(
                line + "\n" * ended for _, key, line, ended in _lines(text) if key not in keys
            ),
        )
        for reader in READERS:
            path = self._cursor_path(reader)
            entries = [
                entry
                | {"lines": [renamed[key] for key in entry.get("lines", []) if key in renamed]}
                for entry in read_records(path)
            ]
            plan.write(path, to_jsonl(entry for entry in entries if entry["lines"]))

    def _after_tear(self, line: str, number: int) -> Record:
        if (record := record_after_tear(line)) is None:
            raise BadEvent("it is not a JSON object")
        self._workspace.warn(f"{self.path}, line {number}: its torn start was skipped")
        return record

    def _text(self) -> str:
        return decode(self.path.read_bytes())[0] if self.path.exists() else ""

    def _cursor_path(self, reader: str) -> Path:
        return self._workspace.paths.state / "cursors" / f"bus-{reader}.jsonl"

    def _cursor(self, reader: str) -> dict[str, datetime]:
        cursor: dict[str, datetime] = {}
        for entry in read_records(self._cursor_path(reader)):
            cursor |= dict.fromkeys(
                entry.get("lines", []), parse_time(entry.get("at")) or self._workspace.now()
            )
        return cursor


def _lines(text: str) -> Iterator[tuple[int, str, str, bool]]:
    """Each line's number, fingerprint and text, and whether its newline has been written."""
    lines = text.split("\n")
    copies: Counter[str] = Counter()
    for number, line in enumerate(lines, 1):
        if line.strip():
            yield number, _fingerprint(line, copies), line, number < len(lines)


def _fingerprint(line: str, copies: Counter[str]) -> str:
    key = digest(line.strip(), length=14)
    copies[key] += 1
    return key if copies[key] == 1 else f"{key}-{copies[key]}"


def _redacted(event: Event) -> Record:
    record: Record = redact_json(event.to_record())
    return record
