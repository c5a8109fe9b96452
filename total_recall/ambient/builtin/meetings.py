"""Meetings: what is coming, what has changed at short notice, and what collides."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime, timedelta, tzinfo
from typing import NamedTuple

from total_recall.ambient.builtin.finding import PRESSING, WORTH_KNOWING, finding
from total_recall.core.clock import local_day, local_time
from total_recall.core.text.display import shorten
from total_recall.store.events.agenda import Thing
from total_recall.store.events.insights import Insight

_SHORT_NOTICE = timedelta(hours=24)
# So close that the user may be about to set off.
_LAST_MINUTE = timedelta(hours=4)
_REAL_MOVE = timedelta(minutes=30)
# Anything longer is a trip or a conference, during which meetings take place.
_LONGEST_MEETING = timedelta(hours=12)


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
    meetings = sorted(_meetings(things, zone), key=lambda one: (one.start, one.thing.key))
    held = [meeting for meeting in meetings if not meeting.thing.has_ended]
    news = [
        *(_cancellation(meeting, now) for meeting in meetings if meeting.thing.has_ended),
        *(_move(meeting, now, zone) or _plain(meeting, now) for meeting in held),
    ]
    found = [insight for insight in news if insight]
    # A meeting that was moved onto another alerts once, for the move.
    alerted = {key for insight in found if not insight.routine for key in insight.about}
    return [*found, *_clashes(held, alerted, now), *_mail_from_attendees(held, mails, now, zone)]


def _meetings(things: Iterable[Thing], zone: tzinfo) -> Iterator[Meeting]:
    for thing in things:
        if thing.start and thing.end:
            when = (local_day if thing.all_day else local_time)(thing.start, zone)
            yield Meeting(thing, thing.start, thing.end, shorten(thing.title, 80), when)


def _plain(meeting: Meeting, now: datetime) -> Insight:
    thing = meeting.thing
    content = ", ".join(filter(None, [thing.title, meeting.when, thing.place]))
    insight = finding(
        "calendar", [thing], content, now, importance=thing.importance, expires=meeting.end
    )
    return replace(insight, urgent=thing.urgent, routine=not thing.urgent)


def _cancellation(meeting: Meeting, now: datetime) -> Insight | None:
    notice = meeting.start - meeting.thing.at
    if notice > _SHORT_NOTICE:
        return None
    alerts = meeting.takes_time and notice <= _LAST_MINUTE
    content = f"Cancelled: {meeting.title}, {meeting.when}"
    return _change("cancelled", meeting, content, now, meeting.start, alerts)


def _move(meeting: Meeting, now: datetime, zone: tzinfo) -> Insight | None:
    old, told = meeting.thing.moved_from, meeting.thing.moved_at
    if old is None or told is None:
        return None
    # By then the user has either missed it or turned up for nothing.
    first = min(old, meeting.start)
    if first <= now or first - told > _SHORT_NOTICE:
        return None
    is_risky = meeting.start < old or first - told <= _LAST_MINUTE
    alerts = meeting.takes_time and is_risky and abs(meeting.start - old) >= _REAL_MOVE
    content = f"Moved: {meeting.title} is now {meeting.when}, not {local_time(old, zone)}"
    insight = _change("moved", meeting, content, now, first, alerts)
    return replace(insight, sources=(meeting.thing.moved_by,))


def _change(
    topic: str, meeting: Meeting, content: str, now: datetime, expires: datetime, alerts: bool
) -> Insight:
    importance = PRESSING if alerts else WORTH_KNOWING
    return finding(
        topic, [meeting.thing], content, now, importance=importance, expires=expires, alerts=alerts
    )


def _clashes(meetings: list[Meeting], alerted: set[str], now: datetime) -> Iterator[Insight]:
    """Each meeting is compared with the earlier one that ends last."""
    longest: Meeting | None = None
    seen = set()
    for meeting in meetings:
        identity = meeting.title.casefold(), meeting.start  # the same in a second calendar
        if not meeting.takes_time or identity in seen:
            continue
        seen.add(identity)
        if longest and meeting.start < longest.end:
            pair = [longest.thing, meeting.thing]
            yield finding(
                "clash",
                pair,
                f"Clash: {longest.title} ({longest.when}) "
                f"overlaps {meeting.title} ({meeting.when})",
                now,
                importance=PRESSING,
                expires=meeting.start,
                alerts=alerted.isdisjoint(thing.key for thing in pair),
                thread="reasoning",
            )
        if longest is None or meeting.end > longest.end:
            longest = meeting


def _mail_from_attendees(
    meetings: list[Meeting], mails: Iterable[Thing], now: datetime, zone: tzinfo
) -> Iterator[Insight]:
    today = now.astimezone(zone).date()
    next_with = {
        _address(person): meeting
        for meeting in reversed(meetings)
        if meeting.start.astimezone(zone).date() == today
        for person in meeting.thing.people
    }
    for mail in mails:
        if mail.people and (meeting := next_with.get(_address(mail.people[0]))):
            yield finding(
                "meeting-mail",
                [mail, meeting.thing],
                f"From {shorten(mail.people[0], 60)}, who is at {meeting.title} ({meeting.when}): "
                f"{mail.title}",
                now,
                importance=max(mail.importance, WORTH_KNOWING),
                expires=meeting.end,
                thread="reasoning",
            )


def _address(person: str) -> str:
    """The last one, since a display name can be made to look like an address."""
    found: list[str] = re.findall(r"[^\s<>:\"]+@[^\s<>\"]+", person)
    return (found[-1] if found else person).casefold()
