"""Reads a stretch of a calendar: an iCalendar feed, or Google Calendar through gog.

A feed is expanded one series at a time, so that a broken entry costs only itself.
"""

import hashlib
import os
import re
import warnings
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import Any

import icalendar
import recurring_ical_events

from total_recall.ambient.sensors.reading import (
    clean,
    gog_pages,
    gog_variables,
    is_file,
    read_document,
    unexpected,
)
from total_recall.ambient.sensors.sources import Source, mailboxes
from total_recall.core import limits
from total_recall.core.clock import parse_time, stamp
from total_recall.core.errors import BadSetting, Failure
from total_recall.core.settings.schema import Secret
from total_recall.core.text.display import digest
from total_recall.core.text.encoding import is_plain_utf8, is_utf16, parse_text, to_text
from total_recall.core.text.redact import redact, redact_id
from total_recall.core.version import __version__
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record

UNTITLED = "(no title)"

# An entry that lacks its last line ends where the next one begins.
_ENTRY = re.compile(
    r"^BEGIN:VEVENT\s*?$.*?(?:^END:VEVENT\s*?$|(?=^BEGIN:VEVENT|^END:VCALENDAR))",
    re.I | re.M | re.S,
)
_COMPONENT = r"(?ims)^BEGIN:{0}$(?:(?!^BEGIN:{0}$).)*?^END:{0}$"
_TIMING = ("DTSTART", "DTEND", "DURATION", "RRULE", "RDATE", "EXDATE", "RECURRENCE-ID")
# More than any two zones differ by. Dates and floating times have no zone until we give them one.
_MARGIN = timedelta(days=2)
_FURTHEST_EAST = timedelta(hours=13)
# Outlook leaves the status of these as it was, and says so before the title.
_CANCELLED = (
    r"(?i)(?:cancell?ed(?: event)?|abgesagt|annulé|cancelad[oa]|annullat[oa]|geannuleerd"
    r"|已取消|キャンセル済み) ?[:：]"
)
_DECLINED = r"(?i)(?:declined|abgelehnt|refusé|rechazad[oa]) ?:"
# A feed has no mark for the time that people keep free for themselves, so the title must tell.
_FOCUS = (
    r"(?i)\W*(?:focus(?:\W*$|:)|fo[ck]us[ -]?(?:time|block|work|zeit)|deep work|heads[ -]down"
    r"|no meetings|do not (?:book|schedule|disturb)|lunch(?: break)?\W*$)"
)
# Microsoft 365 sends an error page to anything that does not look like a browser.
_AS_A_BROWSER = {"User-Agent": f"Mozilla/5.0 (Linux) Chrome/139 total-recall/{__version__}"}


@dataclass(frozen=True)
class Occurrence:
    # The same after a move or a change of title.
    id: str
    # What the occurrences of a recurring event share.
    series: str
    title: str
    start: datetime
    end: datetime
    all_day: bool
    location: str
    attendees: list[str]
    busy: bool
    # How the shell version recognised an unchanged event.
    shell_hash: str = ""
    recurring: bool = False
    declined: bool = False
    focus: bool = False

    def overlaps(self, start: datetime, end: datetime) -> bool:
        return self.start < end and (self.end > start or self.start == start)


@dataclass
class Window:
    """What takes place between two times. Cancelled occurrences are left out."""

    occurrences: list[Occurrence] = field(default_factory=list)
    # What is wrong with each series that could not be read.
    unreadable: dict[str, str] = field(default_factory=dict)
    # What had to be assumed about the others.
    doubts: list[str] = field(default_factory=list)


def people(names_and_addresses: Iterable[tuple[object, object]]) -> list[str]:
    """Each person once, as "Name <address>"."""
    found: dict[str, str] = {}
    for name, address in names_and_addresses:
        if address:
            key = clean(address).lower()  # in lower case, a secret may no longer look like one
            found[key] = found.get(key) or str(name or "")
    named = (f"{name or address} <{address}>" for address, name in found.items())
    return [clean(person) for person in named][: limits.ATTENDEES]


def feed_window(
    feed: bytes, start: datetime, end: datetime, zone: tzinfo, own_addresses: Collection[str]
) -> Window:
    """`zone` is for all-day events and for times that name none."""
    # It would print its own path for each zone such as /mozilla.org/…/Europe/Berlin, read rightly.
    warnings.filterwarnings("ignore", module="icalendar")
    text = _unfolded(feed)
    header = _header(text)
    # Google names a person's calendar after their address.
    own = {address.lower() for address in (*own_addresses, str(header.get("X-WR-CALNAME")))}
    window = Window()
    for uid, entries in _by_series(text).items():
        if _is_long_over(entries, start - _MARGIN):
            continue
        try:
            events = [_parse(entry) for entry in entries]
            found = [
                _occurrence(event, _id(uid, event, events), uid, zone, own)
                for event in _expand(header, events, start - _MARGIN, end + _MARGIN)
            ]
        except Exception as error:  # the libraries raise all kinds
            title = clean(_raw(entries[0], "SUMMARY"), 60) or UNTITLED
            window.unreadable[uid] = f'the entry "{title}" was skipped: {clean(error)}'
        else:
            found = [each for each in found if each.overlaps(start, end)]
            window.occurrences += found
            if found and (unknown := next(filter(None, map(_unknown_zone, events)), "")):
                doubt = f'"{found[0].title}" is in the unknown zone {unknown}; taken to be in yours'
                window.doubts.append(doubt)
    return window


def _unknown_zone(event: Any) -> str:
    began = event["DTSTART"]
    is_floating = isinstance(began.dt, datetime) and not began.dt.tzinfo
    return clean(began.params.get("TZID"), 60) if is_floating else ""


def _unfolded(feed: bytes) -> str:
    data = feed if is_plain_utf8(feed) else to_text(feed).encode()
    # Before decoding, because a fold may fall inside a character.
    text = to_text(re.sub(rb"\n[ \t]", b"", re.sub(rb"\r+\n?", b"\n", data))).strip()
    if not re.match("(?i)BEGIN:VCALENDAR", text):
        raise unexpected(feed, "a calendar")
    if not re.search("(?i)END:VCALENDAR", text[-1000:]):
        raise Failure("the calendar is cut off before its end; it will be read again next time")
    return re.sub(r"(?m)(?<![ \t])[ \t]+$", "", text)


def _header(text: str) -> Any:
    """The calendar's name and zone. Parsing it also teaches icalendar the zones that it defines."""
    header = icalendar.Calendar()
    for name in ("X-WR-CALNAME", "X-WR-TIMEZONE"):
        if value := _raw(text, name):
            header[name] = value
    for definition in re.findall(_COMPONENT.format("VTIMEZONE"), text):
        try:
            icalendar.Timezone.from_ical(definition)
        except Exception:  # icalendar raises all kinds
            continue  # the entries that need it are reported
    return header


def _raw(entry: str, name: str) -> str:
    match = re.search(rf"(?im)^{name}(?:;[^:\n]*)?:(.*)", entry)
    return match[1] if match else ""


def _by_series(text: str) -> dict[str, list[str]]:
    series: dict[str, list[str]] = {}
    firsts: dict[tuple[str, str], str] = {}
    for entry in _ENTRY.findall(text):
        began = _raw(entry, "DTSTART")
        own = re.sub(_COMPONENT.format("VALARM"), "", entry)  # alarms have UIDs too
        uid = redact_id(_raw(own, "UID")) or digest(_raw(own, "SUMMARY"), began)
        # Some exporters give all their events one UID. Only a higher SEQUENCE makes a revision.
        if not _raw(entry, "RECURRENCE-ID"):
            first = firsts.setdefault((uid, _raw(entry, "SEQUENCE")), began)
            uid = uid if first == began else f"{uid}/{began}"
        series.setdefault(uid, []).append(own)
    return series


def _is_long_over(entries: list[str], before: datetime) -> bool:
    """A feed holds years of history, and parsing an entry is slow."""
    if len(entries) > 1 or any(_raw(entries[0], name) for name in ("RRULE", "RDATE", "DURATION")):
        return False
    days = [_raw(entries[0], name)[:8] for name in ("DTSTART", "DTEND")]
    return days[0].isdigit() and max(days) < f"{before:%Y%m%d}"


def _parse(entry: str) -> Any:
    # Exchange writes "BYDAY=MO, TU", and has a name of its own for UTC.
    entry = re.sub(r"(?im)^RRULE:.*", lambda rule: rule[0].replace(" ", ""), entry)
    entry = re.sub(r'(?i)TZID="?tzone://Microsoft/Utc"?', "TZID=UTC", entry)
    entry = re.sub(r"(?i)TZID=(tzone://[^:;]*)", r'TZID="\1"', entry)
    event: Any = icalendar.Event.from_ical(entry)
    for name, complaint in event.errors:
        if name in _TIMING:
            raise ValueError(f"its {name} cannot be read ({complaint})")
    if "DTSTART" not in event:
        raise ValueError("it has no DTSTART")
    began = event["DTSTART"]
    if re.search(r"(?i)SECONDLY|MINUTELY|INTERVAL=(?:-|0+\b)", _raw(entry, "RRULE")):
        raise ValueError("it repeats more often than hourly")
    if "RRULE" in event and not isinstance(began.dt, datetime):
        _end_on_a_day(event["RRULE"])
    return event


def _end_on_a_day(rule: Any) -> None:
    """Exchange ends an all-day series at the local midnight of its last day, written in UTC."""
    for until in rule.get("UNTIL", []):
        if isinstance(until, datetime) and until.tzinfo and not until.second:
            rule["UNTIL"] = [(until + _FURTHEST_EAST).date()]


def _expand(header: Any, events: list[Any], start: datetime, end: datetime) -> Iterator[Any]:
    calendar = icalendar.Calendar(header)
    for event in events:
        event["UID"] = "one series"
        calendar.add_component(event)
    for event in recurring_ical_events.of(calendar).between(start, end):
        is_cancelled = str(event.get("STATUS")).upper() == "CANCELLED"
        if not is_cancelled and not re.match(_CANCELLED, str(event.get("SUMMARY"))):
            yield event


def _id(uid: str, occurrence: Any, events: list[Any]) -> str:
    """A series' occurrence goes by its original day, which outlasts a change of the hour."""
    if not any(name in event for event in events for name in ("RRULE", "RDATE", "RECURRENCE-ID")):
        return uid
    original = occurrence["RECURRENCE-ID"].dt
    if not isinstance(original, datetime):
        return f"{uid}/{original}"
    master = next((event for event in events if "RECURRENCE-ID" not in event), events[0])
    if original.tzinfo and (zone := getattr(master["DTSTART"].dt, "tzinfo", None)):
        original = original.astimezone(zone)
    several_a_day = "RDATE" in master or re.search("HOUR|MINUTE", str(master.get("RRULE")))
    return f"{uid}/{original if several_a_day else original.date()}"


def _occurrence(event: Any, id: str, uid: str, zone: tzinfo, own: set[str]) -> Occurrence:
    start, end = event["DTSTART"].dt, event["DTEND"].dt
    all_day = not isinstance(start, datetime)
    if all_day and end == start:
        end += timedelta(days=1)
    invited = [*_listed(event, "ORGANIZER"), *_listed(event, "ATTENDEE")]
    declined = any(
        _address(person) in own and str(person.params.get("PARTSTAT")).upper() == "DECLINED"
        for person in invited
    )
    title = clean(" ".join(_listed(event, "SUMMARY"))) or UNTITLED
    declined |= bool(re.match(_DECLINED, title))
    shown_as = {str(event.get(name)).upper() for name in ("TRANSP", "X-MICROSOFT-CDO-BUSYSTATUS")}
    return Occurrence(
        id=id,
        series=uid,
        title=title,
        start=_moment(start, zone),
        end=_moment(end, zone),
        all_day=all_day,
        location=clean(" ".join(_listed(event, "LOCATION"))),
        attendees=people((person.params.get("CN"), _address(person)) for person in invited),
        busy=not declined and shown_as.isdisjoint(("TRANSPARENT", "FREE")),
        recurring=id != uid,
        declined=declined,
        focus=_is_focus(title, set(map(_address, invited))),
    )


def _is_focus(title: str, invited: Collection[object]) -> bool:
    return len(invited) < 2 and bool(re.match(_FOCUS, title))


def _listed(event: Any, name: str) -> list[Any]:
    value = event.get(name, [])
    return value if isinstance(value, list) else [value]


def _address(person: Any) -> str:
    return redact(str(person.params.get("EMAIL") or person)).lower().removeprefix("mailto:")


def _moment(value: date, zone: tzinfo) -> datetime:
    moment = value if isinstance(value, datetime) else datetime.combine(value, time())
    return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).astimezone(UTC)


def _google_window(workspace: Workspace, source: Source, start: datetime, end: datetime) -> Window:
    window = Window()
    for item in _items(workspace, source, start, end):
        if item.get("status") == "cancelled" or item.get("eventType") == "workingLocation":
            continue
        try:
            occurrence = _from_google(item, workspace.zone)
        except (AttributeError, KeyError, TypeError, ValueError):
            title = clean(item.get("summary"), 60) or UNTITLED
            window.unreadable[redact_id(str(item.get("id")))] = (
                f'the entry "{title}" was skipped: it lacks an id or a readable start'
            )
        else:
            window.occurrences += [occurrence] if occurrence.overlaps(start, end) else []
    return window


def _items(
    workspace: Workspace, source: Source, start: datetime, end: datetime
) -> Iterator[Record]:
    settings = workspace.settings.connectors.calendar
    variables = gog_variables(workspace, settings)
    arguments = ["calendar", "events", settings.calendar_id, "--max", "250"]
    arguments += ["--from", stamp(start), "--to", stamp(end)]
    for number, (page, has_more) in enumerate(gog_pages(source, arguments, variables, "events"), 1):
        if has_more and number == limits.CALENDAR_PAGES:
            raise Failure(f"gog has over {number} pages of events; lower lookahead_days")
        yield from page


def _from_google(item: Record, zone: tzinfo) -> Occurrence:
    sides = (item.get(side) or {} for side in ("start", "end"))
    written = [str(side.get("dateTime") or side.get("date") or "") for side in sides]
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
        recurring="recurringEventId" in item,
        declined=declined,
        focus=item.get("eventType") == "focusTime"
        or _is_focus(clean(item.get("summary")), {one.get("email") for one in invited}),
        shell_hash=hashlib.md5(line.encode(errors="replace"), usedforsecurity=False).hexdigest(),
    )


def fetch_window(workspace: Workspace, source: Source, start: datetime, end: datetime) -> Window:
    """The occurrences between two times, earliest first."""
    settings = workspace.settings.connectors
    own = [settings.calendar.account, *(each.account for each in mailboxes(settings).values())]
    own += [each.account for each in settings.caldav.values()]
    if source.kind == "caldav":
        from total_recall.ambient.sensors.caldav import fetch_feed

        feed = fetch_feed(workspace, source, start - _MARGIN, end + _MARGIN)
        window = feed_window(feed, start, end, workspace.zone, own)
    elif address := address_of(workspace, source):
        feed = read_document(workspace, source, address.reveal(), _AS_A_BROWSER).body
        if is_file(address.reveal()):  # raises `NotText`; a fold may fall inside a character
            joined = re.sub(rb"\r?\n[ \t](?=[\x80-\xbf])", b"", feed)
            parse_text(feed if is_utf16(feed) else joined, os.path.basename(address.reveal()))
        window = feed_window(feed, start, end, workspace.zone, own)
    else:
        window = _google_window(workspace, source, start, end)
    window.occurrences.sort(key=lambda occurrence: occurrence.start)
    return window


def address_of(workspace: Workspace, source: Source) -> Secret | None:
    """None stands for gog."""
    settings = workspace.settings.connectors.calendar
    is_main = source.name == source.kind
    address = settings.url if is_main else settings.urls[source.label]
    has_gog_login = settings.account and not address and settings.provider == "auto"
    if is_main and (settings.provider == "gog" or has_gog_login):
        return None
    if not address:
        key = "url" if is_main else f"urls.{source.label}"
        raise BadSetting(f"set connectors.calendar.{key} to an ICS address or file")
    return address
