"""The current time, and times as they are read and written."""

import os
from datetime import UTC, datetime, tzinfo

from total_recall.core.errors import BadSetting

# Epoch seconds stay below this until the year 5138; epoch milliseconds passed it in 1973.
_LARGEST_EPOCH_SECONDS = 10**11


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
    import re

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
