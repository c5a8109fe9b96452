"""The meetings, tasks, mail, requests and faults of the moment, kept from run to run.

The bus says only what changed. To see a clash, rules need what is still so.
"""

import heapq
import re
from collections.abc import Iterable
from datetime import datetime, timedelta, tzinfo
from typing import NamedTuple

from total_recall.core import limits
from total_recall.core.clock import parse_expiry, parse_time, stamp
from total_recall.core.text.display import one_line, shorten
from total_recall.core.text.values import flag, number, strings
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import Record, read_json
from total_recall.store.events.bus import Event
from total_recall.store.events.insights import Signal

MEETING, TASK, MAIL, REQUEST, FAULT = "meeting", "task", "mail", "request", "fault"
KINDS = {
    **dict.fromkeys(("event_new", "event_changed", "event_upcoming", "event_cancelled"), MEETING),
    **dict.fromkeys(("task_overdue", "task_due_today", "task_done"), TASK),
    **dict.fromkeys(("connector_failing", "connector_recovered"), FAULT),
    **dict.fromkeys(("email_important", "email_settled"), MAIL),
    **dict.fromkeys(("review_requested", "mentioned", "run_failed", "request_settled"), REQUEST),
}

_ENDINGS = (
    *("event_cancelled", "task_done", "connector_recovered", "email_settled", "request_settled"),
)
_KEPT_FOR = {TASK: timedelta(days=30), MAIL: timedelta(hours=24), REQUEST: timedelta(days=7)}
_TIMES = ("at", "start", "end", "moved_from", "moved_at")


class Thing(NamedTuple):
    """What the latest event about something said."""

    key: str
    type: str
    event_id: str
    at: datetime
    title: str
    importance: float
    # A task is due at `end`. If it is due on a day, that day is `start` to `end`.
    start: datetime | None = None
    end: datetime | None = None
    all_day: bool = False
    busy: bool = True
    # Where a meeting is, or the link of a request.
    place: str = ""
    # Attendees, or the sender.
    people: tuple[str, ...] = ()
    priority: int = 1
    urgent: bool = False
    moved_from: datetime | None = None
    moved_at: datetime | None = None
    moved_by: str = ""
    source: str = ""
    recurring: bool = False
    # A meeting that the user declined, or time that they keep free for themselves.
    declined: bool = False
    focus: bool = False
    # A mail that waits for an answer.
    asks: bool = False

    @property
    def kind(self) -> str:
        return KINDS[self.type]

    @property
    def has_ended(self) -> bool:
        """Cancelled, done or repaired."""
        return self.type in _ENDINGS

    @property
    def signal(self) -> Signal:
        return Signal(self.source, self.type, "", self.title)


def key_of(event: Event) -> str:
    """The same for every event about one meeting, task or fault. Empty for other events."""
    kind = KINDS.get(event.type, MAIL)
    if kind == MAIL:
        return ""
    # The shell version had no keys, but ended a calendar event's id with a hash of its details.
    fallback = event.id.rpartition("-")[0] if event.id.startswith("cal-") else event.id
    return f"{kind}:{event.payload.get('key') or event.payload.get('task_id') or fallback}"


def thing_key(event: Event) -> str:
    """Like `key_of`, but a mail has one too."""
    is_ending = event.type == "email_settled"
    return key_of(event) or f"{MAIL}:{event.payload.get('key') if is_ending else event.id}"


class Agenda:
    def __init__(self, workspace: Workspace) -> None:
        self._now, self._zone = workspace.now(), workspace.zone
        self._path = workspace.paths.agenda
        saved = read_json(self._path)
        self.things = {record["key"]: _load(record) for record in saved.get("things", [])}
        # By insight id, a digest of each finding as it was last written.
        self.raised: dict[str, str] = saved.get("raised", {})
        self._saved = dict(self.things), dict(self.raised)

    def of_kind(self, kind: str) -> list[Thing]:
        return [thing for thing in self.things.values() if thing.kind == kind]

    def faults(self) -> list[Thing]:
        return [thing for thing in self.of_kind(FAULT) if not thing.has_ended]

    def update(self, events: Iterable[Event]) -> set[str]:
        """Returns the keys of what moved or ended. The same events again change nothing."""
        before, touched = dict(self.things), set()
        for event in sorted((e for e in events if e.type in KINDS), key=lambda e: e.timestamp):
            known = self.things.get(thing_key(event))
            if known is None or known.at <= event.timestamp:
                thing = _thing(event, known, self._zone)
                self.things[thing.key] = thing
                touched.add(thing.key)
        return {key for key in touched if _has_changed(before.get(key), self.things[key])}

    def is_outdated(self, event: Event) -> bool:
        latest = self.things.get(thing_key(event))
        return latest is not None and (latest.event_id, latest.type) != (event.id, event.type)

    def trim(self) -> None:
        """Each kind has its own room, so that a flood of mail cannot push out a meeting."""
        self.things = {
            thing.key: thing
            for kind in (MEETING, TASK, MAIL, REQUEST, FAULT)
            for thing in heapq.nsmallest(
                limits.AGENDA_ITEMS, filter(self._is_current, self.of_kind(kind)), _rank
            )
        }

    def save(self, plan: Plan) -> None:
        if (self.things, self.raised) != self._saved:
            things = [_dump(thing) for thing in self.things.values()]
            plan.write_json(self._path, {"things": things, "raised": self.raised})

    def _is_current(self, thing: Thing) -> bool:
        if thing.kind == FAULT:
            return not thing.has_ended
        if thing.kind == MEETING:
            return thing.start is not None and thing.end is not None and thing.end > self._now
        kept_for = _KEPT_FOR[REQUEST if thing.asks else thing.kind]
        return not thing.has_ended and self._now - thing.at < kept_for


def _rank(thing: Thing) -> float:
    """The next meetings come first, and of anything else the most important."""
    if thing.kind == MEETING and thing.start:
        return thing.start.timestamp()
    return -thing.importance - thing.priority - 10 * thing.urgent


def _has_changed(before: Thing | None, after: Thing) -> bool:
    if before is None:
        return after.has_ended
    return (before.start, before.end, before.has_ended) != (after.start, after.end, after.has_ended)


def _thing(event: Event, known: Thing | None, zone: tzinfo) -> Thing:
    payload = event.payload
    people = strings(payload.get("attendees") or payload.get("from"))
    thing = Thing(
        key=thing_key(event),
        type=event.type,
        event_id=event.id,
        at=event.timestamp,
        title=event.title,
        importance=event.importance,
        people=tuple(shorten(one_line(person), 200) for person in people[:50]),
        urgent=event.marked_urgent,
        place=shorten(one_line(str(payload.get("link") or "")), 200),
        source=event.source,
        recurring=flag(payload.get("recurring")),
        declined=flag(payload.get("declined")),
        focus=flag(payload.get("focus")),
        asks=flag(payload.get("asks")),
    )
    if thing.kind == TASK:
        start, end = parse_time(payload.get("due"), zone), parse_expiry(payload.get("due"), zone)
        priority = int(number(payload.get("priority"), 1, 4, 1))
        return thing._replace(start=start, end=end, all_day=start != end, priority=priority)
    return _with_times(thing, event, known, zone) if thing.kind == MEETING else thing


def _with_times(meeting: Thing, event: Event, known: Thing | None, zone: tzinfo) -> Thing:
    payload = event.payload
    start = parse_time(payload.get("start"), zone) or (known and known.start) or None
    end = parse_time(payload.get("end"), zone) or event.expires_at or start
    is_day = re.fullmatch(r"\d{4}-\d\d-\d\d", str(payload.get("start")))
    meeting = meeting._replace(
        start=start,
        end=end,
        all_day=flag(payload.get("all_day")) or bool(is_day),
        busy=flag(payload.get("busy", True)),
        place=shorten(one_line(str(payload.get("location") or "")), 80),
    )
    previous = parse_time(payload.get("previous_start"), zone) or (known and known.start)
    if previous and previous != start:
        return meeting._replace(moved_from=previous, moved_at=event.timestamp, moved_by=event.id)
    last = known or meeting
    return meeting._replace(
        moved_from=last.moved_from, moved_at=last.moved_at, moved_by=last.moved_by
    )


def _dump(thing: Thing) -> Record:
    record: Record = thing._asdict() | {"sources": [thing.event_id]}
    return record | {name: stamp(record[name]) for name in _TIMES if record[name]}


def _load(record: Record) -> Thing:
    fields = {name: record[name] for name in Thing._fields if name in record}
    fields |= {name: parse_time(record.get(name)) for name in _TIMES}
    fields["people"] = tuple(record.get("people", ()))
    return Thing(**fields)
