"""Look-ups in the user's own calendars, mail, tasks and health files."""

import re
from collections.abc import Callable, Iterator
from datetime import date, datetime, time, timedelta
from functools import partial

from total_recall.ambient.rumination.lookups.tool import BadQuery, Tool, plain_words
from total_recall.ambient.sensors.calendars import client as calendars
from total_recall.ambient.sensors.calendars.occurrence import Occurrence
from total_recall.ambient.sensors.connector import Source
from total_recall.ambient.sensors.fitbit import read_health_day
from total_recall.ambient.sensors.mail.client import account_of, read_mail, search_mail
from total_recall.ambient.sensors.outages import Outages
from total_recall.ambient.sensors.sources import enabled_sources
from total_recall.ambient.sensors.todoist import query_tasks
from total_recall.core import limits
from total_recall.core.clock import local_day, local_time
from total_recall.core.errors import BadSetting, Failure
from total_recall.core.outside.http import Deadline
from total_recall.core.outside.programs import find_program
from total_recall.core.text.display import shorten
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import parse_record

_USUAL_SPAN = timedelta(days=2)
_LONGEST_SPAN = timedelta(days=limits.LOOKUP_DAYS)
_FARTHEST_DAY = timedelta(days=3660)
_DAY_NAMES = {"": 0, "today": 0, "yesterday": -1, "tomorrow": 1}
_USUAL_FILTER = "today | overdue"
_MAILS = 5
_MAIL_CHARACTERS = 200

# Gives the lines that one source has for a query.
Read = Callable[[Workspace, Source, str], list[str]]


def own_tools(workspace: Workspace) -> Iterator[Tool]:
    today = workspace.today()
    outages = Outages(workspace)
    ready = [
        source
        for source in enabled_sources(workspace)
        if _is_ready(workspace, source) and not outages.paused_until(source.name)
    ]
    kinds = {source.kind for source in ready}

    def reading(kind: str, read: Read) -> Callable[[str, Deadline], str]:
        return partial(_read_all, workspace, [one for one in ready if one.kind == kind], read)

    if "calendar" in kinds:
        usage = f"Appointments from a first to a last day. Query: {today}|{today + _USUAL_SPAN}"
        run = reading("calendar", _appointments)
        yield Tool("calendar_lookup", usage, partial(_check_days, today), run)
    for kind in ("gmail", "ionos", "mail"):
        if kind in kinds:
            usage = "The newest mails that hold all the words. Query: ferry booking"
            yield Tool(f"{kind}_search", usage, plain_words, reading(kind, _mails))
    if "gmail" in kinds:
        usage = "The text of one Gmail message, by the msg_id of its event. Query: 1842"
        yield Tool("gmail_read", usage, plain_words, reading("gmail", _mail_text), max_bytes=3000)
    if "todoist" in kinds:
        usage = f"Open tasks that match a Todoist filter. Query: {_USUAL_FILTER}"
        run = reading("todoist", _tasks)
        yield Tool("todoist_query", usage, _check_filter, run, seconds=10, max_bytes=1500)
    if any(workspace.paths.health.glob("????-??-??.json")):
        usage = f"Sleep, steps, resting pulse and weight of one day. Query: {today}"
        run = partial(_health, workspace)
        yield Tool("fitbit_data", usage, partial(_check_day, today), run, seconds=5)


def _is_ready(workspace: Workspace, source: Source) -> bool:
    """Switching a connector on does not give it a login. The sweep says what is missing."""
    try:
        if source.module == "calendars":
            address = calendars.address_of(workspace, source)
            return bool(address or find_program("gog", workspace.variables))
        if source.module == "mail":
            mailbox, route = account_of(workspace, source)
            return route != "imap" or bool(mailbox.host and mailbox.account and mailbox.password)
    except BadSetting:
        return False
    token = workspace.settings.connectors.todoist.token
    return source.module == "todoist" and bool(
        token or find_program("todoist", workspace.variables)
    )


def _read_all(
    workspace: Workspace, sources: list[Source], read: Read, query: str, deadline: Deadline
) -> str:
    """If one source fails, so does the look-up: half a calendar would pass for a free day."""
    lines = []
    for source in sources:
        try:
            lines += read(workspace, source._replace(deadline=deadline), query)
        except Failure as error:
            raise Failure(f"{source.name}: {error}") from None
    return "; ".join(dict.fromkeys(lines))


def _check_day(today: date, query: str) -> str:
    word = query.strip().lower()
    if word in _DAY_NAMES:
        return str(today + timedelta(days=_DAY_NAMES[word]))
    try:
        day = date.fromisoformat(re.sub(r"t\d\d:[\d:.+z-]+$", "", word))
    except ValueError:
        day = date.min
    if abs(day - today) > _FARTHEST_DAY:
        raise BadQuery(f"use a day such as {today}")
    return str(day)


def _check_days(today: date, query: str) -> str:
    if bounds := parse_record(query):
        query = f"{bounds.get('from', '')}|{bounds.get('to') or bounds.get('from', '')}"
    start, _, end = (query or f"{today}|{today + _USUAL_SPAN}").partition("|")
    first, last = (date.fromisoformat(_check_day(today, day)) for day in (start, end or start))
    if not first <= last <= first + _LONGEST_SPAN:
        raise BadQuery(f"use a last day that is 0 to {_LONGEST_SPAN.days} days after the first")
    return f"{first}|{last}"


def _check_filter(query: str) -> str:
    return plain_words(query or _USUAL_FILTER)


def _appointments(workspace: Workspace, source: Source, days: str) -> list[str]:
    first, last = (
        datetime.combine(date.fromisoformat(day), time(), workspace.zone) for day in days.split("|")
    )
    window = calendars.fetch_window(workspace, source, first, last + timedelta(days=1))
    return [
        *(_appointment(workspace, one) for one in window.occurrences),
        *window.unreadable.values(),
    ]


def _appointment(workspace: Workspace, one: Occurrence) -> str:
    start, end = one.start, one.end
    if one.all_day:
        days = (
            local_day(day, workspace.zone) for day in (start, max(start, end - timedelta(hours=2)))
        )
        when = f"{' to '.join(dict.fromkeys(days))}, all day"
    else:
        when = f"{local_time(start, workspace.zone)} to {local_time(end, workspace.zone)}"
    place = f" at {one.location}" if one.location else ""
    return f"{when}: {one.title}{place}{'' if one.busy else ' (marked free)'}"


def _mails(workspace: Workspace, source: Source, words: str) -> list[str]:
    return [
        f"{local_time(mail.date, workspace.zone)} from {mail.sender}, “{mail.subject}” "
        f"{shorten(mail.text, _MAIL_CHARACTERS)}".strip()
        for mail in search_mail(workspace, source, words, _MAILS)
    ]


def _mail_text(workspace: Workspace, source: Source, id: str) -> list[str]:
    return [read_mail(workspace, source, id)]


def _tasks(workspace: Workspace, source: Source, filter: str) -> list[str]:
    return [
        f"{task.content} (due {task.due})" if task.due else task.content
        for task in query_tasks(workspace, source, filter)
    ]


def _health(workspace: Workspace, day: str, _: Deadline) -> str:
    health = read_health_day(workspace, date.fromisoformat(day))
    if health is None:
        return ""
    measures = {
        "minutes asleep": health.sleep_minutes,
        "steps": health.steps,
        "resting pulse": health.resting_heart_rate,
        "weight in pounds": health.weight_lbs,
    }
    return "; ".join(f"{name}: {value:g}" for name, value in measures.items() if value)
