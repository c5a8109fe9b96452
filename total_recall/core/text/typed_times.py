"""Times as people type them: "in 2h", "tomorrow 9:00", "friday at 3pm"."""

import re
from datetime import UTC, date, datetime, time, timedelta, tzinfo

from total_recall.core import limits
from total_recall.core.clock import parse_time

_MORNING = time(9)
_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_SPAN = (
    r"(\d+(?:\.\d+)?|an?\b) ?"
    r"(s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?)(?![a-z])"
)
# A bare number is no time of day: it needs minutes, or am or pm.
_CLOCK = r"(?<![\w:./-])(\d\d?)(?=:| ?[ap]\.?m)(?::(\d\d))?(?: ?([ap])\.?m\.?)?(?![\w:+-])"
_HOURS = {"noon": 12, "morning": 9, "afternoon": 15, "evening": 19, "tonight": 20}
_FILLERS = r"\b(?:at|on|the|this|in|and|from now)\b|[\s,+]"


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
    from total_recall.core.text.dates import (
        find_periods,  # slow to load, and stored times are stamps
    )

    today = now.astimezone(zone).date()
    clock, words = _take_clock(words)
    periods = find_periods(words.title(), today, "future")  # "May" is a month, "may" is not
    for period in periods:
        words = words.replace(period.phrase.lower(), " ")
    days = {period.first for period in periods if period.first == period.last}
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
    match = re.search(_CLOCK, words)
    if not match:
        return (time(_HOURS[part[0]]) if part else None), words
    hour, half = int(match[1]), match[3]
    if half:
        hour = hour % 12 + 12 * (half == "p") if hour <= 12 else hour
    elif part and _HOURS[part[0]] > 12 > hour:
        hour += 12
    return time(hour, int(match[2] or 0)), words.replace(match[0], " ")
