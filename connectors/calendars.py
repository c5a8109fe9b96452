"""Announces appointments that are new, changed, cancelled or coming up, each once."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from datetime import datetime, timedelta

from total_recall.ambient.sensors.calendars import UNTITLED, Occurrence, fetch_window
from total_recall.ambient.sensors.sources import Poll, Source
from total_recall.core import limits
from total_recall.core.clock import stamp
from total_recall.core.text.display import digest
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record
from total_recall.store.events.bus import Event

# By whole hours until the start.
_IMPORTANCE = ((2, 0.95), (6, 0.8), (24, 0.65))
_FAR_OFF, _ALL_DAY_AT_MOST, _NO_MEETING = 0.5, 0.65, 0.2
# How far an appointment is followed when it leaves the window, before it counts as cancelled.
_SEARCHED_BEFORE = timedelta(days=limits.CALENDAR_BEFORE_DAYS)
_SEARCHED_AFTER = timedelta(days=limits.CALENDAR_AFTER_DAYS)
_NO_WORDS: Record = {"title": UNTITLED, "location": "", "attendees": []}


@dataclass(frozen=True)
class Known:
    """An occurrence as it was last announced."""

    occurrence: Occurrence
    key: str
    # Of its essentials. It still tells what is news after `forget` has taken the words.
    fingerprint: str
    importance: float = 0
    announcements: int = 0
    reminded: bool = False
    cancelled: bool = False
    event_ids: tuple[str, ...] = ()


def poll(workspace: Workspace, source: Source, state: Record) -> Poll:
    settings, now = workspace.settings.connectors.calendar, workspace.now()
    start, end = now - timedelta(hours=1), now + timedelta(days=settings.lookahead_days)
    window = fetch_window(workspace, source, start, end)
    current = {each.id: each for each in window.occurrences}
    known = {id: each for id, each in _load(state) if each.occurrence.end >= start}
    _adopt_from_shell(known, current, state, now)
    missing = [
        id
        for id, each in known.items()
        if id not in current
        and not each.cancelled
        and each.occurrence.overlaps(now, end)
        and each.occurrence.series not in window.unreadable
    ]
    if missing := _follow_new_ids(known, current, missing):
        wider = fetch_window(workspace, source, now - _SEARCHED_BEFORE, end + _SEARCHED_AFTER)
        current |= {each.id: each for each in wider.occurrences if each.id in missing}
    events: list[Event] = []
    for id in dict.fromkeys([*missing, *current]):
        before = known.get(id)
        news = _news(before, current.get(id), now)
        if news and len(events) < settings.max_events:
            type, after = news
            events.append(_event(type, after, before, now))
            earlier = before.event_ids if before else ()
            known[id] = replace(after, event_ids=(*earlier, events[-1].id))
    state = {"known": [_record(each) for each in known.values()]}
    return Poll(events, state, [*window.unreadable.values(), *window.doubts])


def _news(
    before: Known | None, current: Occurrence | None, now: datetime
) -> tuple[str, Known] | None:
    """The type of event that is due, if any, and what is known once it is announced."""
    if current is None:
        return ("event_cancelled", replace(before, cancelled=True)) if before else None
    importance = _importance(current, now)
    key, count = (before.key, before.announcements) if before else (_key(current), 0)
    after = Known(current, key, _fingerprint(current), importance, count + 1)
    if before is None or before.cancelled:
        return ("event_new", after) if _is_ahead(current, now) else None
    if _fingerprint(current) != before.fingerprint:
        reminded = before.reminded and current.start == before.occurrence.start
        return "event_changed", replace(after, reminded=reminded)
    # Only once it matters more than when it was announced; otherwise this would be an echo.
    if not before.reminded and importance > before.importance and _is_ahead(current, now):
        return "event_upcoming", replace(after, reminded=True)
    return None


def _event(type: str, after: Known, before: Known | None, now: datetime) -> Event:
    occurrence = after.occurrence
    payload = {"key": after.key, **_essentials(occurrence), "attendees": occurrence.attendees}
    payload["hours_until"] = _hours_until(occurrence, now)
    payload |= {
        name: True for name in ("recurring", "declined", "focus") if getattr(occurrence, name)
    }
    importance = _importance(occurrence, now)
    if type == "event_changed" and before:
        previous = before.occurrence
        payload |= {"previous_start": stamp(previous.start), "previous_end": stamp(previous.end)}
        if not occurrence.declined:
            importance = max(importance, _importance(previous, now))
    # The same in two calendars that share a meeting, so that the bus takes it once.
    id = f"{after.key}-{digest(type, str(after.announcements), str(_essentials(occurrence)))}"
    return Event(id, "calendar", type, now, importance, occurrence.end, True, payload)


def _essentials(occurrence: Occurrence) -> Record:
    """A change to any of these is news."""
    return {
        "title": occurrence.title,
        "start": stamp(occurrence.start),
        "end": stamp(occurrence.end),
        "all_day": occurrence.all_day,
        "location": occurrence.location,
        "busy": occurrence.busy,
    }


def _fingerprint(occurrence: Occurrence) -> str:
    return digest(str(_essentials(occurrence)))


def _key(occurrence: Occurrence) -> str:
    return f"cal-{digest(occurrence.id)}"


def _hours_until(occurrence: Occurrence, now: datetime) -> int:
    return int((occurrence.start - now) / timedelta(hours=1))


def _is_ahead(occurrence: Occurrence, now: datetime) -> bool:
    return occurrence.end > now if occurrence.all_day else _hours_until(occurrence, now) >= -1


def _importance(occurrence: Occurrence, now: datetime) -> float:
    if occurrence.declined or occurrence.focus:
        return _NO_MEETING
    hours = _hours_until(occurrence, now)
    importance = next((value for most, value in _IMPORTANCE if hours <= most), _FAR_OFF)
    # Nobody has to be anywhere at the midnight when a birthday begins.
    return min(importance, _ALL_DAY_AT_MOST) if occurrence.all_day else importance


def _follow_new_ids(
    known: dict[str, Known], current: dict[str, Occurrence], missing: list[str]
) -> list[str]:
    """Some feeds make up new ids at every download. Returns what is still missing."""
    strangers = {_fingerprint(each): id for id, each in current.items() if id not in known}
    for id in missing:
        if new_id := strangers.pop(known[id].fingerprint, None):
            before, series = known.pop(id), current[new_id].series
            known[new_id] = replace(
                before, occurrence=replace(before.occurrence, id=new_id, series=series)
            )
    return [id for id in missing if id in known]


def _adopt_from_shell(
    known: dict[str, Known], current: dict[str, Occurrence], state: Record, now: datetime
) -> None:
    """The shell version kept a hash for each id. An event that differs from it is new."""
    for id, occurrence in current.items():
        if state.get(id) == occurrence.shell_hash:
            key, fingerprint = _key(occurrence), _fingerprint(occurrence)
            known[id] = Known(occurrence, key, fingerprint, _importance(occurrence, now))


def _record(known: Known) -> Record:
    """The text is an object of its own that cites its events, so `forget` removes only that."""
    record, fields = asdict(known), asdict(known.occurrence) | _essentials(known.occurrence)
    words = {name: fields.pop(name) for name in _NO_WORDS}
    words["sources"] = list(record.pop("event_ids"))
    return record | {"occurrence": fields, "words": words}


def _load(state: Record) -> Iterator[tuple[str, Known]]:
    for saved in state.get("known", []):
        try:
            record, words = dict(saved), dict(saved.get("words", _NO_WORDS))
            record.pop("words", None)
            record["event_ids"] = tuple(words.pop("sources", ()))
            fields = record["occurrence"] | words
            times = {side: datetime.fromisoformat(fields[side]) for side in ("start", "end")}
            record["occurrence"] = Occurrence(**fields | times)
            yield fields["id"], Known(**record)
        except (AttributeError, KeyError, TypeError, ValueError):
            continue  # a damaged entry is announced again
