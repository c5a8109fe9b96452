"""Times as a person reads them."""

from datetime import datetime, tzinfo


def local_time(moment: datetime, zone: tzinfo) -> str:
    """Never "today" or "in 2 hours": the text may be read tomorrow."""
    return f"{moment.astimezone(zone):%a %-d %b %H:%M}"


def local_day(moment: datetime, zone: tzinfo) -> str:
    return f"{moment.astimezone(zone):%a %-d %b}"
