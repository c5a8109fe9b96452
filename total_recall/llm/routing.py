"""Which models are left alone for a while, how good each one is, and which to ask first.

All of it is worked out from the ledger and the clock, so every process knows the same.
"""

import math
from collections.abc import Sequence
from datetime import datetime, timedelta, tzinfo
from itertools import takewhile
from typing import NamedTuple
from urllib.parse import urlsplit

from total_recall.core import limits
from total_recall.core.clock import stamp
from total_recall.core.workspace.records import Record
from total_recall.llm.ledger import Call, grouped, moving_average
from total_recall.llm.provider import listing
from total_recall.llm.routes import Route
from total_recall.llm.tasks import ModelDown, RateLimited

_OUTAGES_BEFORE_COOLING = 3
_FIRST_WAIT = timedelta(minutes=1)
_LONGEST_GUESS = timedelta(minutes=limits.COOLDOWN_MINUTES)
_LONGEST_WAIT = timedelta(days=limits.RETRY_AFTER_DAYS)
_HEALTHY = 0.75

_TRIALS = 3
_EXPLORE_ONE_IN = 10
# Saying nothing is often right, but it is also quick and cheap, and must not win by that.
_EMPTY_REPLY = 0.5
# A call that takes this long, or costs this much, loses half of the share for speed or thrift.
_SLOW_SECONDS = 30
_DEAR_USD = 0.01


class Cooldown(NamedTuple):
    provider: str
    model: str
    until: datetime
    # Somebody who runs a command by hand may have just removed the cause.
    until_by_hand: datetime
    cause: str

    def describe(self, zone: tzinfo, *, by_hand: bool = False) -> str:
        until = (self.until_by_hand if by_hand else self.until).astimezone(zone)
        return f"cooling down until {until:%a %H:%M:%S} ({self.cause})"

    def to_record(self) -> Record:
        named = {"provider": self.provider, "model": self.model}
        return named | {"until": stamp(self.until), "cause": self.cause}


class ProviderHealth(NamedTuple):
    name: str
    score: float  # from 0 to 1: a moving average of whether it answered
    calls: int
    degraded: bool
    last_error: str
    cooling: list[Cooldown]


def cooldown_end(calls: Sequence[Call], error: ModelDown, now: datetime) -> datetime | None:
    """When to try a model again that has just failed. `calls` are its earlier ones."""
    earlier = _unanswered(calls)
    if not isinstance(error, RateLimited):
        doublings = len(earlier) + 1 - _OUTAGES_BEFORE_COOLING
    elif seconds := told_to_wait(error):
        return now + timedelta(seconds=seconds)
    else:
        doublings = sum(call.outcome == RateLimited.code for call in earlier)
    if doublings < 0:
        return None
    return now + min(_FIRST_WAIT * (1 << min(doublings, 16)), _LONGEST_GUESS)


def told_to_wait(error: ModelDown) -> int:
    """The whole seconds that a provider asked for, within reason, or 0."""
    seconds = error.retry_after if isinstance(error, RateLimited) else None
    return math.ceil(min(seconds, _LONGEST_WAIT.total_seconds())) if seconds and seconds > 0 else 0


def cooldown(calls: Sequence[Call], now: datetime) -> Cooldown | None:
    """Of one model at one provider. Rate limits are per model, and so are most outages."""
    # A line from the future was written by a wrong clock, and would hold for too long.
    failed = [call for call in _unanswered(calls) if call.time <= now + _FIRST_WAIT]
    until = max(map(_end, failed), default=now)
    if until <= now or not any(call.cooldown_until for call in failed):
        return None
    last = failed[0]
    cause = _cause(last) + (f", {len(failed):,} times in a row" if len(failed) > 1 else "")
    return Cooldown(last.provider, last.model, until, max(map(_end_by_hand, failed)), cause)


def provider_health(calls: Sequence[Call], now: datetime) -> list[ProviderHealth]:
    ended = (call for call in calls if call.is_conclusive)
    by_provider = grouped(ended, lambda call: call.provider)
    return [_health(name, own, now) for name, own in sorted(by_provider.items())]


def _health(name: str, calls: list[Call], now: datetime) -> ProviderHealth:
    by_model = grouped(calls, lambda call: call.model).values()
    cooling = [found for own in by_model if (found := cooldown(own, now))]
    score = moving_average(not call.is_unanswered for call in calls)
    last_error = next((_cause(call) for call in reversed(calls) if call.is_unanswered), "")
    degraded = bool(cooling) or calls[-1].is_unanswered or score < _HEALTHY
    return ProviderHealth(name, score, len(calls), degraded, last_error, cooling)


def _unanswered(calls: Sequence[Call]) -> list[Call]:
    """The calls since the last answer, newest first."""
    ended = (call for call in reversed(calls) if call.is_conclusive)
    return list(takewhile(lambda call: call.is_unanswered, ended))


def _end(call: Call) -> datetime:
    return min(call.cooldown_until or call.time, call.time + _LONGEST_WAIT)


def _end_by_hand(call: Call) -> datetime:
    if call.was_told_to_wait:
        return _end(call)
    # A spent balance looks like a rate limit, and can be topped up.
    wait = _FIRST_WAIT if call.outcome == RateLimited.code else -_LONGEST_WAIT
    return min(_end(call), call.time + wait)


def _cause(call: Call) -> str:
    return "rate limited" if call.outcome == RateLimited.code else call.error or "no answer"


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
