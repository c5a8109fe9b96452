"""Google Calendar through the gog program."""

import hashlib
from datetime import datetime, tzinfo

from total_recall.ambient.sensors.calendars.occurrence import UNTITLED, Occurrence, Window, people
from total_recall.ambient.sensors.connector import Source
from total_recall.ambient.sensors.reading import clean, gog_page, gog_variables
from total_recall.core import limits
from total_recall.core.clock import parse_time, stamp
from total_recall.core.errors import Failure
from total_recall.core.text.redact import redact_id
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record


def read_window(workspace: Workspace, source: Source, start: datetime, end: datetime) -> Window:
    window = Window()
    for item in _items(workspace, source, start, end):
        if item.get("status") == "cancelled" or item.get("eventType") == "workingLocation":
            continue
        try:
            occurrence = _occurrence(item, workspace.zone)
        except (AttributeError, KeyError, TypeError, ValueError):
            title = clean(item.get("summary"), 60) or UNTITLED
            window.unreadable[redact_id(str(item.get("id")))] = (
                f'the entry "{title}" was skipped: it lacks an id or a readable start'
            )
        else:
            window.occurrences += [occurrence] if occurrence.overlaps(start, end) else []
    return window


def _items(workspace: Workspace, source: Source, start: datetime, end: datetime) -> list[Record]:
    settings = workspace.settings.connectors.calendar
    variables = gog_variables(workspace, settings)
    arguments = ["calendar", "events", settings.calendar_id, "--max", "250"]
    arguments += ["--from", stamp(start), "--to", stamp(end)]
    items: list[Record] = []
    more: list[str] = []
    for _ in range(limits.CALENDAR_PAGES):
        page, more = gog_page(source, [*arguments, *more], variables, "events")
        items += page
        if not more:
            return items
    raise Failure(f"gog has over {limits.CALENDAR_PAGES} pages of events; lower lookahead_days")


def _occurrence(item: Record, zone: tzinfo) -> Occurrence:
    written = [_written(item.get(side) or {}) for side in ("start", "end")]
    start, end = (parse_time(time, zone) for time in written)
    if start is None:
        raise ValueError
    invited = [item.get("organizer") or {}, *(item.get("attendees") or [])]
    declined = any(one.get("self") and one.get("responseStatus") == "declined" for one in invited)
    hashed = [item.get("summary"), *written, item.get("location"), item.get("status", "confirmed")]
    line = "|".join(str(part or "") for part in hashed) + "\n"
    return Occurrence(
        id=redact_id(str(item["id"])),
        series=redact_id(str(item["id"])),
        title=clean(item.get("summary")) or UNTITLED,
        start=start,
        end=end or start,
        all_day=not item["start"].get("dateTime"),
        location=clean(item.get("location")),
        attendees=people((one.get("displayName"), one.get("email")) for one in invited),
        busy=not declined and item.get("transparency") != "transparent",
        shell_hash=hashlib.md5(line.encode(errors="replace"), usedforsecurity=False).hexdigest(),
    )


def _written(time: Record) -> str:
    return str(time.get("dateTime") or time.get("date") or "")
