"""The current time, and times as they are stored, shown and typed ("in 2h", "friday at 3pm")."""

import os
import re
from datetime import UTC, date, datetime, time, timedelta, tzinfo

from total_recall.core import limits
from total_recall.core.errors import BadSetting

# Epoch seconds stay below this until the year 5138; epoch milliseconds passed it in 1973.
_LARGEST_EPOCH_SECONDS = 10**11

_MORNING = time(9)
_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_SPAN = (
    r"(\d+(?:\.\d+)?|an?\b) ?"
    r"(s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?)(?![a-z])"
)
# A bare number is no time of day: it needs minutes, or am or pm.
_CLOCK = r"(?<![\w:./-])(\d\d?)(?=:| ?[ap]\.?m)(?::(\d\d))?(?: ?([ap])\.?m\.?)?(?![\w:+-])"
_BARE_HOUR = r"\bat (\d\d?)(?: o'?clock)?(?![\w:./-]| ?[ap]\.?m)"
# "At 3" is in the afternoon.
_EARLIEST_HOUR = 7
_HOURS = {"noon": 12, "morning": 9, "afternoon": 15, "evening": 19, "tonight": 20}
_FILLERS = r"\b(?:at|on|the|this|in|and|from now)\b|[\s,+]"
DAY = r"\d{4}-\d\d-\d\d"


def now() -> datetime:
    """The time in UTC. TOTAL_RECALL_NOW sets it, for replays."""
    given = os.environ.get("TOTAL_RECALL_NOW")
    if not given:
        return datetime.now(UTC)
    moment = parse_time(given)
    if moment is None:
        raise BadSetting(f"TOTAL_RECALL_NOW is {given!r}; use a time like 2031-04-08T09:15:00Z")
    return moment


def stamp(moment: datetime) -> str:
    return moment.astimezone(UTC).replace(tzinfo=None).isoformat(timespec="seconds") + "Z"


def local_time(moment: datetime, zone: tzinfo) -> str:
    """Never "today" or "in 2 hours": the text may be read tomorrow."""
    return f"{moment.astimezone(zone):%a %-d %b %H:%M}"


def local_day(moment: datetime, zone: tzinfo) -> str:
    return f"{moment.astimezone(zone):%a %-d %b}"


def ago(moment: datetime | None, now: datetime) -> str:
    if moment is None:
        return "never"
    minutes = int((now - moment).total_seconds() // 60)
    if minutes < 1:
        return "just now"
    if minutes < 120:
        return "1 minute ago" if minutes == 1 else f"{minutes} minutes ago"
    if minutes < 48 * 60:
        return f"{minutes // 60} hours ago"
    return f"{minutes // (24 * 60)} days ago"


def parse_time(value: object, zone: tzinfo = UTC) -> datetime | None:
    """Read a time in any unambiguous spelling, as UTC. `zone` applies if it names none."""
    try:
        moment = _parse(value, zone)
        if moment is None or not 1900 <= moment.year <= 9000:
            return None
        return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).astimezone(UTC)
    except (ValueError, OverflowError, OSError):
        return None


def parse_expiry(value: object, zone: tzinfo) -> datetime | None:
    """A bare day lasts until it is over."""
    moment = parse_time(value, zone)
    if moment and isinstance(value, str) and ":" not in value and len(value.strip()) <= 10:
        local = moment.astimezone(zone)
        # Not by its hour: where the clocks skip midnight, a day begins at 01:00.
        start = datetime.combine(local.date(), time(), zone)
        if start.astimezone(UTC) == moment:
            return (start + timedelta(days=1)).astimezone(UTC)
    return moment


def _parse(value: object, zone: tzinfo) -> datetime | None:
    if isinstance(value, datetime):
        return value
    if isinstance(value, int | float) and not isinstance(value, bool):
        seconds = value / 1000 if value > _LARGEST_EPOCH_SECONDS else value
        return datetime.fromtimestamp(seconds, UTC)
    if not isinstance(value, str) or len(value) > 80 or not any(map(str.isdigit, value)):
        return None
    text = value.strip()
    if len(text) > 8 and text.replace(".", "", 1).isdigit():
        return _parse(float(text), zone)
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        return _parse_written(text, zone)


def _parse_written(text: str, zone: tzinfo) -> datetime | None:
    from dateutil import parser  # slow to load, and nearly every time is ISO

    def offset_of(name: str | None, offset: int | None) -> tzinfo | int:
        """Letters such as CST stand for several zones, so only those of `zone` are known."""
        own = (datetime(2031, month, 1, tzinfo=zone).tzname() for month in (1, 7))
        if offset is None and name and name not in own:
            raise ValueError(name)
        return zone if offset is None else offset

    # JavaScript writes "GMT+0200 (Central European Time)", which dateutil takes for -02:00.
    text = re.sub(r"(?:GMT|UTC)(?=[+-]\d)| \(.*\)$", " ", text)
    # A text that lacks a part of its date, or could be day-first or month-first, reads two ways.
    one, other = (
        parser.parse(text, default=datetime.fromisoformat(day), dayfirst=first, tzinfos=offset_of)
        for day, first in (("2001-01-01", False), ("2002-03-02", not text[:4].isdigit()))
    )
    return one if one == other else None


def parse_when(text: str, now: datetime, zone: tzinfo) -> datetime | None:
    """None unless all of the text is understood. A day alone means its morning."""
    words = " ".join(text.lower().split())
    if len(words) > limits.TYPED_TIME_CHARACTERS:
        return None
    try:
        if words == "now":
            return now
        if (span := _span(words)) is not None:
            return now + span
        if re.match(r"\d{4}-\d\d-\d\d[t ]\d\d:", words):
            return parse_time(text, zone) or _day_and_time(words, now, zone)
        return _day_and_time(words, now, zone)
    except (ValueError, OverflowError):
        return None


def _span(words: str) -> timedelta | None:
    parts = re.findall(_SPAN, words)
    if not parts or re.sub(_FILLERS, "", re.sub(_SPAN, " ", words)):
        return None
    counts = (1 if count.isalpha() else float(count) for count, _ in parts)
    units = (_UNIT_SECONDS[unit[0]] for _, unit in parts)
    return timedelta(seconds=sum(count * unit for count, unit in zip(counts, units, strict=True)))


def _day_and_time(words: str, now: datetime, zone: tzinfo) -> datetime | None:
    from total_recall.core.text.dates import find_periods  # slow, and stored times are stamps

    today = now.astimezone(zone).date()
    clock, words = _take_clock(words)
    periods = find_periods(words.title(), today, "future")  # "May" is a month, "may" is not
    for period in periods:
        words = words.replace(period.phrase.lower(), " ")
    # A week or a month that is still to come means its first day.
    days = {one.first for one in periods if one.first == one.last or one.first > today}
    if re.sub(_FILLERS, "", words) or len(days) != min(1, len(periods)) or not (days or clock):
        return None

    def on(day: date) -> datetime:
        return datetime.combine(day, clock or _MORNING, zone).astimezone(UTC)

    day = min(days, default=today)
    if on(day) <= now and not days:
        return on(day + timedelta(days=1))
    if on(day) <= now and periods[0].phrase == f"{day:%A}":
        return on(day + timedelta(weeks=1))
    return on(day)


def _take_clock(words: str) -> tuple[time | None, str]:
    """The time of day, and the other words."""
    part = re.search(rf"\b(?:{'|'.join(_HOURS)})\b", words)
    words = words.replace(part[0], " ") if part else words
    if bare := re.search(_BARE_HOUR, words):
        hour = int(bare[1])
        is_afternoon = hour < _EARLIEST_HOUR and not part
        words = words.replace(bare[0], f" {hour + 12 * (is_afternoon and hour > 0)}:00 ")
    match = re.search(_CLOCK, words)
    if not match:
        return (time(_HOURS[part[0]]) if part else None), words
    hour, half = int(match[1]), match[3]
    if half:
        hour = hour % 12 + 12 * (half == "p") if hour <= 12 else hour
    elif part and _HOURS[part[0]] > 12 > hour:
        hour += 12
    return time(hour, int(match[2] or 0)), words.replace(match[0], " ")
