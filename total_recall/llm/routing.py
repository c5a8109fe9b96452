"""How good a reply was, and which of a role's models to ask first."""

from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import urlsplit

from total_recall.llm.calls import Call, grouped, moving_average
from total_recall.llm.prices import listing
from total_recall.llm.routes import Route

_TRIALS = 3
_EXPLORE_ONE_IN = 10
# Saying nothing is often right, but it is also quick and cheap, and must not win by that.
_EMPTY_REPLY = 0.5
# A call that takes this long, or costs this much, loses half of the share for speed or thrift.
_SLOW_SECONDS = 30
_DEAR_USD = 0.01


class Choice(NamedTuple):
    route: Route
    reason: str
    explored: bool = False


class Score(NamedTuple):
    role: str
    model: str
    average: float  # from 0 to 1
    observations: int


def score(held: int, claims: int, seconds: float, usd: float) -> float:
    """Of a valid reply. No speed or price makes up for a third of its claims being dropped."""
    speed, thrift = 1 / (1 + seconds / _SLOW_SECONDS), 1 / (1 + usd / _DEAR_USD)
    quality = held / claims if claims else _EMPTY_REPLY
    return round(quality * (0.7 + 0.15 * speed + 0.15 * thrift), 4)


def scores(calls: Sequence[Call]) -> list[Score]:
    """By role, and within it the best first."""
    checked = (call for call in calls if call.score is not None)
    found = [
        Score(role, model, _average(own), len(own))
        for role, of_role in grouped(checked, lambda call: call.role).items()
        for model, own in grouped(of_role, lambda call: call.model).items()
    ]
    return sorted(found, key=lambda each: (each.role, -each.average))


def choose(routes: Sequence[Route], calls: Sequence[Call]) -> Choice:
    """`calls` are the role's. Nothing is left to chance, so the ledger explains every choice."""
    checked = [call for call in calls if call.score is not None]
    history = {route: calls_to(route, checked) for route in routes}
    newest = min(routes, key=lambda route: len(history[route]))
    if (tried := len(history[newest])) < _TRIALS:
        return Choice(newest, f"trial {tried + 1} of {_TRIALS}", explored=True)
    best, *others = sorted(routes, key=lambda route: -_average(history[route]))
    if any(call.explored for call in calls[1 - _EXPLORE_ONE_IN :]):
        return Choice(best, f"best score ({_average(history[best]):.2f})")
    stalest = min(others, key=lambda route: checked.index(history[route][-1]))
    return Choice(stalest, "asked longest ago", explored=True)


def provider_of(route: Route) -> str:
    if route.agent:
        return route.agent
    if route.base_url:
        try:
            return urlsplit(route.base_url).netloc.rpartition("@")[2] or "unknown"
        except ValueError:
            return "unknown"
    prefix, slash, _ = route.litellm_name.partition("/")
    return prefix if slash else str(listing(prefix).get("litellm_provider", prefix))


def calls_to(route: Route, calls: Sequence[Call]) -> list[Call]:
    named = provider_of(route), route.name
    return [call for call in calls if (call.provider, call.model) == named]


def _average(calls: Sequence[Call]) -> float:
    return moving_average(call.score or 0 for call in calls)
