"""The insights that need no model: from meetings, tasks, commitments and single events."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta, tzinfo
from pathlib import Path
from typing import NamedTuple

from total_recall.core import limits
from total_recall.core.clock import local_day, local_time, parse_expiry, parse_time, stamp
from total_recall.core.text.display import counted, one_line, shorten
from total_recall.core.text.senders import address_in
from total_recall.core.text.values import flag, strings
from total_recall.core.workspace.home import Layout
from total_recall.store.events.agenda import MAIL, Thing, key_of, thing_key
from total_recall.store.events.bus import Event
from total_recall.store.events.insights import Insight, Signal, insight_id
from total_recall.store.notes.note import Note

# The importance of a finding that should alert, and of one that is only worth knowing.
PRESSING = 0.9
WORTH_KNOWING = 0.75

_SHORT_NOTICE = timedelta(hours=24)
# So close that the user may be about to set off.
_LAST_MINUTE = timedelta(hours=4)
_REAL_MOVE = timedelta(minutes=30)
# Anything longer is a trip or a conference, during which meetings take place.
_LONGEST_MEETING = timedelta(hours=12)

# A meeting or a task with a time bears on a session from this long before it.
_NEXT_HOURS = timedelta(hours=3)
_RECENT_MAIL = timedelta(hours=24)
_JUST_OVERDUE = timedelta(days=2)
_NAMED_SENDER = 0.8

_TOP_PRIORITY = 4
_COMMITMENT_IMPORTANCE = 0.7
_LEAST_NOTE_IMPORTANCE = 3
_TIMELESS = ("rule", "preference", "habit")

_NOTABLE = 0.5


def _finding(
    topic: str, things: Sequence[Thing], content: str, now: datetime, expires: datetime | None
) -> Insight:
    """It does not alert. Its id stays the same until one of the things moves."""
    subjects = sorted(f"{thing.key} {thing.start and stamp(thing.start)}" for thing in things)
    return Insight(
        id=insight_id(topic, *subjects),
        timestamp=now,
        thread="reasoning" if len(things) > 1 else "planning",
        content=content,
        importance=things[0].importance,
        expires=expires,
        tags=(topic,),
        sources=tuple(thing.event_id for thing in things),
        routine=True,
        about=tuple(thing.key for thing in things if thing.kind != MAIL),
        built_in=True,
        signal=things[-1].signal,
    )


def _alerting(insight: Insight, reason: str) -> Insight:
    importance = max(insight.importance, PRESSING)
    return replace(insight, importance=importance, routine=False, reason=reason)


class Meeting(NamedTuple):
    thing: Thing
    start: datetime
    end: datetime
    title: str
    when: str

    @property
    def takes_time(self) -> bool:
        is_long = self.thing.all_day or self.end - self.start > _LONGEST_MEETING
        return self.thing.busy and not is_long


def meeting_findings(
    things: Iterable[Thing], mails: Iterable[Thing], now: datetime, zone: tzinfo
) -> list[Insight]:
    meetings = meetings_among(things, zone)
    held = [meeting for meeting in meetings if not meeting.thing.has_ended]
    news = [
        *(_cancellation(meeting, now) for meeting in meetings if meeting.thing.has_ended),
        *(_move(meeting, now, zone) or _plain(meeting, now) for meeting in held),
    ]
    found = [insight for insight in news if insight]
    # A meeting that was moved onto another alerts once, for the move.
    alerted = {key for insight in found if not insight.routine for key in insight.about}
    return [*found, *_clashes(held, alerted, now), *_mail_from_attendees(held, mails, now, zone)]


def meetings_among(things: Iterable[Thing], zone: tzinfo) -> list[Meeting]:
    """Those that the user means to attend, the earliest first."""
    meetings = []
    for thing in things:
        if thing.start and thing.end and not (thing.declined or thing.focus):
            when = (local_day if thing.all_day else local_time)(thing.start, zone)
            meetings.append(Meeting(thing, thing.start, thing.end, shorten(thing.title, 80), when))
    return sorted(meetings, key=lambda one: (one.start, one.thing.key))


def _plain(meeting: Meeting, now: datetime) -> Insight:
    thing = meeting.thing
    content = ", ".join(filter(None, [thing.title, meeting.when, thing.place]))
    insight = _finding("calendar", [thing], content, now, meeting.end)
    if thing.urgent:
        return replace(insight, urgent=True, routine=False)
    is_minor = thing.recurring or not meeting.takes_time
    return replace(insight, minor=is_minor, shown_from=meeting.start - _NEXT_HOURS)


def _cancellation(meeting: Meeting, now: datetime) -> Insight | None:
    notice = meeting.start - meeting.thing.at
    if notice > _SHORT_NOTICE:
        return None
    content = f"Cancelled: {meeting.title}, {meeting.when}"
    insight = _finding("cancelled", [meeting.thing], content, now, meeting.start)
    return _change(insight, meeting, meeting.thing.event_id, is_risky=notice <= _LAST_MINUTE)


def _move(meeting: Meeting, now: datetime, zone: tzinfo) -> Insight | None:
    old, told = meeting.thing.moved_from, meeting.thing.moved_at
    if old is None or told is None:
        return None
    # By then the user has either missed it or turned up for nothing.
    first = min(old, meeting.start)
    if first <= now or first - told > _SHORT_NOTICE:
        return None
    is_risky = meeting.start < old or first - told <= _LAST_MINUTE
    is_risky &= abs(meeting.start - old) >= _REAL_MOVE
    content = f"Moved: {meeting.title} is now {meeting.when}, not {local_time(old, zone)}"
    insight = _finding("moved", [meeting.thing], content, now, first)
    return _change(insight, meeting, meeting.thing.moved_by, is_risky=is_risky)


def _change(insight: Insight, meeting: Meeting, event_id: str, *, is_risky: bool) -> Insight:
    """It goes by its event, since a meeting can be moved to the same hour twice."""
    [topic] = insight.tags
    id = insight_id(topic, event_id)
    insight = replace(insight, id=id, sources=(event_id,), importance=WORTH_KNOWING)
    if is_risky and meeting.takes_time:
        return _alerting(insight, f"a meeting was {topic} at short notice")
    return replace(insight, minor=not meeting.takes_time)


def _clashes(meetings: list[Meeting], alerted: set[str], now: datetime) -> Iterator[Insight]:
    """Each meeting is compared with the earlier one that ends last."""
    longest: Meeting | None = None
    seen = set()
    for meeting in meetings:
        identity = meeting.title.casefold(), meeting.start  # the same in a second calendar
        if not meeting.takes_time or identity in seen:
            continue
        seen.add(identity)
        # Two series that overlap do so every week, and the user knows it.
        is_known = longest and _is_usual(longest) and _is_usual(meeting)
        if longest and meeting.start < longest.end and not is_known:
            first, second = (f"{one.title} ({one.when})" for one in (longest, meeting))
            pair = [longest.thing, meeting.thing]
            clash = _finding("clash", pair, f"Clash: {first} overlaps {second}", now, meeting.start)
            clash = replace(clash, importance=PRESSING, signal=clash.signal._replace(type="clash"))
            is_news = alerted.isdisjoint(clash.about)
            yield _alerting(clash, "two meetings overlap") if is_news else clash
        if longest is None or meeting.end > longest.end:
            longest = meeting


def _is_usual(meeting: Meeting) -> bool:
    return meeting.thing.recurring and not meeting.thing.moved_from


def _mail_from_attendees(
    meetings: list[Meeting], mails: Iterable[Thing], now: datetime, zone: tzinfo
) -> Iterator[Insight]:
    today = now.astimezone(zone).date()
    next_with = {
        address_in(person) or person: meeting
        for meeting in reversed(meetings)
        if meeting.start.astimezone(zone).date() == today
        for person in meeting.thing.people
    }
    for mail in (mail for mail in mails if mail.people and now - mail.at < _RECENT_MAIL):
        sender = mail.people[0]
        meeting = next_with.get(address_in(sender) or sender)
        if meeting and not _is_usual(meeting):
            lead = f"From {shorten(sender, 60)}, who is at {meeting.title} ({meeting.when})"
            pair = [mail, meeting.thing]
            yield replace(
                _finding("meeting-mail", pair, f"{lead}: {mail.title}", now, meeting.end),
                importance=max(mail.importance, WORTH_KNOWING),
                shown_from=meeting.start - _NEXT_HOURS,
                signal=Signal(),
            )


def task_finding(task: Thing, now: datetime, zone: tzinfo) -> Insight:
    """Only a task of top priority with a time of day alerts, and only before that time."""
    when = (local_day if task.all_day else local_time)(task.start, zone) if task.start else ""
    is_low = task.priority < _TOP_PRIORITY - 1
    if task.type == "task_overdue":
        content = f"Overdue{when and f' since {when}'}: {task.title}"
        is_old = task.end is None or now - task.end > _JUST_OVERDUE
        insight = replace(_finding("overdue", [task], content, now, None), minor=is_old or is_low)
    else:
        shown_from = task.end - _LAST_MINUTE if task.end and not task.all_day else None
        insight = _finding("task", [task], f"Due{when and f' {when}'}: {task.title}", now, task.end)
        is_minor = is_low and (task.recurring or not shown_from)
        insight = replace(insight, minor=is_minor, shown_from=shown_from)
        if shown_from and task.priority == _TOP_PRIORITY:
            insight = _alerting(insight, "a task of top priority is due")
    if task.urgent:
        return replace(insight, urgent=True, routine=False, minor=False, shown_from=None)
    return insight


def request_finding(request: Thing, now: datetime) -> Insight:
    content = " ".join(filter(None, [request.title, request.place]))
    insight = _finding(request.type, [request], content, now, None)
    id = insight_id(request.event_id)  # a thread can want the user again
    return replace(
        insight, id=id, urgent=request.urgent, routine=not request.urgent, happened=request.at
    )


def commitments(notes: Iterable[Note], now: datetime, zone: tzinfo) -> Iterator[Insight]:
    """What was said on an earlier day about today or tomorrow."""
    today = now.astimezone(zone).date()
    for note in filter(_is_open_commitment, notes):
        if note.about in (today, today + timedelta(days=1)):
            yield Insight(
                id=insight_id("commitment", note.id, str(note.about)),
                timestamp=now,
                thread="planning",
                content=f"Coming up on {note.about:%a %-d %b} (said {note.day:%a %-d %b}): "
                f"{note.text}",
                importance=_COMMITMENT_IMPORTANCE,
                expires=parse_expiry(str(note.about), zone),
                tags=("commitment",),
                origin=note.origin,
                sources=(note.id,),
                routine=True,
                built_in=True,
            )


def _is_open_commitment(note: Note) -> bool:
    is_ahead = note.day is not None and note.about is not None and note.about > note.day
    is_open = not note.replaced_by and note.tags.get("status") != "done"
    matters = note.type not in _TIMELESS and note.importance >= _LEAST_NOTE_IMPORTANCE
    return is_ahead and is_open and matters


def event_insight(event: Event, now: datetime) -> Insight:
    payload, is_mail = event.payload, event.type == "email_important"
    sender = shorten(one_line(str(payload.get("from") or "")), 120)
    prefix = f"From {sender}: " if sender else ""
    if event.type == "event_cancelled":
        prefix = "Cancelled: "
    excerpt = shorten(one_line(str(payload.get("excerpt") or "")), 400)
    key, is_urgent = key_of(event), event.marked_urgent
    # An id may be used again, as for a backup that fails on Monday and on Thursday.
    occasion = stamp(event.expires_at or event.timestamp)
    is_waited_for = event.importance >= _NAMED_SENDER and flag(payload.get("asks"))
    return Insight(
        id=insight_id(event.source, event.id, event.title, occasion),
        timestamp=now,
        thread="planning" if event.expires_at else "observation",
        content=f"{prefix}{event.title}{excerpt and f' — {excerpt}'}",
        importance=event.importance,
        expires=event.expires_at,
        tags=(*strings(payload.get("tags"))[:3], event.source),
        sources=(event.id,),
        urgent=is_urgent,
        routine=bool(key) and not is_urgent,
        about=(thing_key(event),) if key or is_mail else (),
        built_in=True,
        signal=Signal.of(event),
        happened=(is_mail and parse_time(payload.get("date"))) or event.timestamp,
        reason=shorten(one_line(str(payload.get("reason") or "")), 200),
        minor=is_mail and not (is_urgent or is_waited_for),
    )


def notable_insights(events: Collection[Event], now: datetime) -> list[Insight]:
    """`events` are in order of importance."""
    notable = [
        event
        for event in events
        if (event.importance >= _NOTABLE or event.marked_urgent)
        and (event.expires_at is None or event.expires_at > now)
    ]
    insights = [event_insight(event, now) for event in notable[: limits.BUILT_IN_INSIGHTS]]
    if rest := notable[limits.BUILT_IN_INSIGHTS :]:
        sources = Counter(event.source for event in rest).most_common(3)
        content = (
            f"{counted(len(rest), 'more notable event')} arrived at once, mostly from "
            f"{', '.join(source for source, _ in sources)}. They are on the bus."
        )
        id = insight_id("flood", rest[0].id, rest[-1].id)
        flood = Insight(id, now, "reasoning", content, rest[0].importance, tags=("flood",))
        insights.append(replace(flood, minor=all(one.type == "email_important" for one in rest)))
    return insights


def is_own_echo(event: Event, paths: Layout) -> bool:
    """Filewatch saw a memory file change. Rumination reads those files anyway."""
    if event.source != "filewatch":
        return False
    path = Path(str(event.payload.get("path") or event.payload.get("file")))
    folders = (paths.memory, paths.rumination, paths.logs)
    names = (paths.observations.name, paths.favorites.name, paths.buffer.name)
    return path.name in names or any(map(path.is_relative_to, folders))
