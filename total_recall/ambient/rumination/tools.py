"""What can be looked up: the user's own sources, and others' services once they are switched on."""

import os
import re
from collections.abc import Callable, Iterator
from datetime import date, datetime, time, timedelta
from functools import partial
from typing import Any, NamedTuple
from urllib.parse import quote

from total_recall.ambient.sensors.calendars import Occurrence, address_of, fetch_window
from total_recall.ambient.sensors.fitbit import read_health_day
from total_recall.ambient.sensors.mailbox import account_of, read_mail, search_mail
from total_recall.ambient.sensors.sources import Outages, Source, enabled_sources
from total_recall.ambient.sensors.todoist import query_tasks, todoist_program
from total_recall.core import limits
from total_recall.core.clock import local_day, local_time
from total_recall.core.errors import BadSetting, Failure
from total_recall.core.outside.http import Deadline, RequestFailed, request
from total_recall.core.outside.programs import find_program, run_program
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

_GITHUB_USAGE = (
    "GitHub: `status`; issue list|view|status, pr list|view|status|checks|diff, run list|view or "
    "repo view, then owner/name and any number; search issues|prs|repos|commits|code, then words. "
    "Query: pr view example/shop 12"
)

# A third part would name another host.
_REPOSITORY = r"(?P<repository>\w[\w-]*/[\w.-]+)"
_IN_REPOSITORY = "issue (?:list|view|status)|pr (?:list|view|status|checks|diff)|run (?:list|view)"
_SEARCH = "search (?:issues|prs|repos|commits|code)"

_PLACES_RADIUS_METRES = 10_000
_MAX_BYTES = 2**20
# What taking a field from JSON of another shape raises.
_WRONG_SHAPE = (LookupError, TypeError, ValueError, AttributeError)


class BadQuery(Failure):
    """Says what the tool takes instead."""


class Tool(NamedTuple):
    # Also its key under ambient_actions.tool_settings.
    name: str
    # For the model. It ends with a query that works.
    usage: str
    # Gives the one form of a query that `run` and the cache see, or raises BadQuery.
    check: Callable[[str], str]
    run: Callable[[str, Deadline], str]
    seconds: float = 15
    max_bytes: int = 2000


def plain_words(query: str) -> str:
    """Text that no program takes for an option."""
    if (
        query.startswith("-")
        or len(query) > limits.LOOKUP_CHARACTERS
        or not re.search(r"\w", query)
    ):
        raise BadQuery(
            f"use up to {limits.LOOKUP_CHARACTERS} characters of words, with no minus in front"
        )
    return query


def usable_tools(workspace: Workspace) -> dict[str, Tool]:
    switches = workspace.settings.ambient_actions.tool_settings
    tools = (*_own_tools(workspace), *_third_party_tools(workspace))
    return {tool.name: tool for tool in tools if getattr(switches, tool.name).enabled}


def _own_tools(workspace: Workspace) -> Iterator[Tool]:
    today = workspace.today()
    outages = Outages(workspace)
    ready = [
        source
        for source in enabled_sources(workspace)
        if _is_ready(workspace, source) and not outages.paused_until(source.name)
    ]
    kinds = set(map(_kind_of, ready))

    def reading(kind: str, read: Read) -> Callable[[str, Deadline], str]:
        return partial(_read_all, workspace, [one for one in ready if _kind_of(one) == kind], read)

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


def _kind_of(source: Source) -> str:
    return "calendar" if source.module == "calendars" else source.kind


def _is_ready(workspace: Workspace, source: Source) -> bool:
    """Switching a connector on does not give it a login. The sweep says what is missing."""
    try:
        if source.kind == "caldav":
            return True
        if source.module == "calendars":
            address = address_of(workspace, source)
            return bool(address or find_program("gog", workspace.variables))
        if source.module == "mail":
            mailbox, route = account_of(workspace, source)
            return route != "imap" or bool(
                mailbox.host and mailbox.account and (mailbox.password or mailbox.token)
            )
    except BadSetting:
        return False
    token = workspace.settings.connectors.todoist.token
    return source.module == "todoist" and bool(token or todoist_program(workspace))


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
    window = fetch_window(workspace, source, first, last + timedelta(days=1))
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


def _check_github(query: str) -> str:
    query = query.removeprefix("gh ") or "status"
    # As gh itself would have it: `pr view 12 --repo example/shop`.
    query = re.sub(r"( \d+)? (?:-R|--repo)[ =](\S+)", r" \2\1", query)
    _github_command(query)
    return query


def _github_command(query: str) -> list[str]:
    words = ["gh", *plain_words(query).split()]
    if re.fullmatch(rf"(?:auth )?status|repo view {_REPOSITORY}|{_SEARCH}(?: [^-\s]\S*)+", query):
        return words
    if found := re.fullmatch(rf"(?:{_IN_REPOSITORY})(?: {_REPOSITORY})?(?: #?(\d+))?", query):
        repository, number = found.groups()
        return [*words[:3], *filter(None, [number, repository and f"--repo={repository}"])]
    raise BadQuery("use a gh command that only reads, with no options")


def _third_party_tools(workspace: Workspace) -> Iterator[Tool]:
    """Warns of one that is switched on and lacks something."""
    settings = workspace.settings.ambient_actions
    switches = settings.tool_settings

    def has(tool: str, found: object, fix: str) -> bool:
        if not found:
            workspace.warn(f"the look-up {tool} is switched on but cannot be used; {fix}")
        return bool(found)

    def has_program(tool: str, name: str) -> bool:
        return has(tool, find_program(name, workspace.variables), f"install {name}")

    if switches.weather.enabled:
        usage = "The weather in a place, now and for three days. Query: Ghent"
        run = partial(_weather, workspace)
        yield Tool("weather", usage, _check_place, run, seconds=10, max_bytes=1000)
    if switches.github_status.enabled and has_program("github_status", "gh"):
        run = partial(_run, workspace, _github_command)
        yield Tool("github_status", _GITHUB_USAGE, _check_github, run)
    key, fix = workspace.variables.get("OPENROUTER_API_KEY", ""), "put OPENROUTER_API_KEY in .env"
    if switches.openrouter_balance.enabled and has("openrouter_balance", key, fix):
        usage = "The credit left at OpenRouter. Query: balance"
        run = partial(_balance, switches.openrouter_balance.base_url.rstrip("/"), key)
        yield Tool("openrouter_balance", usage, lambda _: "balance", run, seconds=10, max_bytes=200)
    if switches.web_search.enabled:
        command = search_command(workspace)
        fix = "name a file in ambient_actions.tool_settings.web_search.script"
        if has("web_search", command, fix) and has_program("web_search", command[0]):
            run = partial(_run, workspace, lambda query: [*command, query])
            usage = "Searches the web. Query: ferry strike Friday"
            yield Tool("web_search", usage, plain_words, run, seconds=20, max_bytes=3000)
    if switches.places_lookup.enabled or settings.places.enabled:
        both = switches.places_lookup.enabled and settings.places.enabled
        fix = "enable both places and tool_settings.places_lookup under ambient_actions"
        if has("places_lookup", both, fix) and has_program("places_lookup", "goplaces"):
            run = partial(_run, workspace, partial(_places_command, workspace))
            usage = "Shops and other places nearby. Query: late pharmacy"
            yield Tool("places_lookup", usage, plain_words, run)


def _run(
    workspace: Workspace, command: Callable[[str], list[str]], query: str, deadline: Deadline
) -> str:
    return run_program(
        command(query), workspace.variables, seconds=deadline.left(), folder=workspace.root
    )


def search_command(workspace: Workspace) -> list[str]:
    """The user's own web search, which research uses too. Empty if there is no script."""
    script = workspace.paths.resolve(
        workspace.settings.ambient_actions.tool_settings.web_search.script
    )
    if not script.is_file():
        return []
    runs_alone = os.access(script, os.X_OK) and script.suffix not in (".js", ".mjs", ".cjs")
    return [str(script)] if runs_alone else ["node", str(script)]


def _places_command(workspace: Workspace, words: str) -> list[str]:
    places = workspace.settings.ambient_actions.places
    command = ["goplaces", "search", words, f"--limit={places.default_limit}"]
    if places.default_lat or places.default_lng:
        command += [f"--lat={places.default_lat}", f"--lng={places.default_lng}"]
        command += [f"--radius-m={_PLACES_RADIUS_METRES}"]
    return command


def _check_place(query: str) -> str:
    if not re.fullmatch(r"\w[^/\\?#@:]{0,79}", query):
        raise BadQuery("use the name of a place")
    return query


def _weather(workspace: Workspace, place: str, deadline: Deadline) -> str:
    url = f"{workspace.settings.ambient_actions.weather_url.rstrip('/')}/{quote(place, safe='')}"
    report = _get("the weather service", url, deadline, params={"format": "j1"})
    try:
        now = report["current_condition"][0]
        lines = [f"now {now['temp_C']} °C, {now['weatherDesc'][0]['value']}"]
        return "; ".join([*lines, *map(_forecast, report.get("weather", []))])
    except _WRONG_SHAPE:
        raise Failure("got no weather report; check ambient_actions.weather_url") from None


def _forecast(day: Any) -> str:
    line = f"{day['date']} {day['mintempC']} to {day['maxtempC']} °C"
    rain = [int(hour.get("chanceofrain", 0)) for hour in day.get("hourly", [])]
    return f"{line}, chance of rain up to {max(rain)}%" if rain else line


def _balance(url: str, key: str, _: str, deadline: Deadline) -> str:
    headers = {"Authorization": f"Bearer {key}"}
    try:
        answer = _get("OpenRouter", f"{url}/credits", deadline, headers=headers)
    except RequestFailed as error:
        if error.response is None or error.response.status not in (401, 403):
            raise
        # Only a management key may see the account. Any key may see itself.
        answer = _get("OpenRouter", f"{url}/key", deadline, headers=headers)
    try:
        data = answer["data"]
        if "total_credits" in data:
            return f"${data['total_credits'] - data['total_usage']:.2f} left"
        limit = "no limit" if data.get("limit") is None else f"a limit of ${data['limit']:.2f}"
        return f"this key has used ${data['usage']:.2f} and has {limit}"
    except _WRONG_SHAPE:
        raise Failure("OpenRouter's answer holds no balance") from None


def _get(service: str, url: str, deadline: Deadline, **options: Any) -> Any:
    seconds = deadline.left()
    return request(service, "GET", url, seconds=seconds, max_bytes=_MAX_BYTES, **options).json()
