"""Times as a person reads them."""

from datetime import datetime, tzinfo


def local_time(moment: datetime, zone: tzinfo) -> str:
    """Never "today" or "in 2 hours": the text may be read tomorrow."""
    local = moment.astimezone(zone)
    return f"{local:%a} {local.day} {local:%b %H:%M}"
