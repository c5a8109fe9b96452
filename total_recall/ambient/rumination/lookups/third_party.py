"""Look-ups that send a model's words to somebody else. Each is off until it is switched on."""

import os
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any
from urllib.parse import quote

from total_recall.ambient.rumination.lookups import github
from total_recall.ambient.rumination.lookups.tool import BadQuery, Tool, plain_words
from total_recall.core.errors import Failure
from total_recall.core.outside.http import Deadline, RequestFailed, request
from total_recall.core.outside.programs import find_program, run_program
from total_recall.core.workspace.home import Workspace

_PLACES_RADIUS_METRES = 10_000
_MAX_BYTES = 2**20
# What taking a field from JSON of another shape raises.
_WRONG_SHAPE = (LookupError, TypeError, ValueError, AttributeError)


def third_party_tools(workspace: Workspace) -> Iterator[Tool]:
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
        run = partial(_run, workspace, lambda query: ["gh", *github.arguments(query)])
        yield Tool("github_status", github.USAGE, github.check, run)
    if switches.openrouter_balance.enabled and has(
        "openrouter_balance", _openrouter_key(workspace), "put OPENROUTER_API_KEY in .env"
    ):
        usage = "The credit left at OpenRouter. Query: balance"
        run = partial(_balance, workspace)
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


def _openrouter_key(workspace: Workspace) -> str:
    return workspace.variables.get("OPENROUTER_API_KEY", "")


def _balance(workspace: Workspace, _: str, deadline: Deadline) -> str:
    url = workspace.settings.ambient_actions.tool_settings.openrouter_balance.base_url.rstrip("/")
    headers = {"Authorization": f"Bearer {_openrouter_key(workspace)}"}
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
