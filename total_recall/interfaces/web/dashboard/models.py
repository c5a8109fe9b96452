"""Models: spend against budget, provider health, routing scores and recent calls.

A chart's widths are shares and its heights are pixels, so labels keep their size.
"""

import math
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from fastapi import APIRouter
from starlette.responses import Response

from total_recall.core.workspace.home import Workspace
from total_recall.interfaces.web.dashboard.pages import ThisVisit, compact, short_date
from total_recall.llm.ledger import Call
from total_recall.ops.spending import (
    caps,
    dollars,
    provider_health,
    recent_calls,
    routing_scores,
    spend_by_day,
)

_TOP, _BASE = 16, 166
_STEPS = 4
_LABELS = 5
_THINNEST = 2

router = APIRouter()

_MOST_CALLS = 500
_CHARTED_CALLS = 50
_ROWS = 10


class Value(NamedTuple):
    label: str
    amount: float
    is_faulty: bool = False


class Bar(NamedTuple):
    value: Value
    shown: str
    left: float
    width: float
    top: float
    height: float
    is_labelled: bool


class Line(NamedTuple):
    top: float
    shown: str


class Chart(NamedTuple):
    bars: list[Bar]
    # From the axis up.
    grid: list[Line]
    limit: Line | None


def bar_chart(
    values: Sequence[Value], show: Callable[[float], str], limit: float | None = None
) -> Chart:
    highest = max([limit or 0, *(value.amount for value in values)]) or 1
    step = _round_up(highest / _STEPS)
    steps = math.ceil(round(highest / step, 6))

    def top(amount: float) -> float:
        return round(_BASE - (_BASE - _TOP) * amount / (steps * step), 1)

    bars, slot, every = [], 1 / len(values), math.ceil(len(values) / _LABELS)
    for place, value in enumerate(values):
        height = max(_BASE - top(value.amount), _THINNEST if value.amount or value.is_faulty else 0)
        is_labelled = (len(values) - 1 - place) % every == 0
        shape = (place + 0.15) * slot, 0.7 * slot, _BASE - height, height
        bars.append(Bar(value, show(value.amount), *shape, is_labelled))
    grid = [Line(top(number * step), show(number * step)) for number in range(steps + 1)]
    return Chart(bars, grid, None if limit is None else Line(top(limit), show(limit)))


def _round_up(amount: float) -> float:
    """To 1, 2 or 5 times a power of ten."""
    power = 10.0 ** math.floor(math.log10(amount))
    return next(factor * power for factor in (1, 2, 5, 10) if factor * power >= amount * 0.999)


@router.get("/models")
def models(visit: ThisVisit, days: Literal["7", "30", "90"] = "30") -> Response:
    workspace = visit.workspace
    budget, spend = workspace.settings.models.budget, spend_by_day(workspace, int(days))
    calls = recent_calls(workspace, _MOST_CALLS)
    usd = [_against(budget.daily_usd, short_date(one.day), one.usd) for one in spend]
    tokens = [_against(budget.daily_tokens, short_date(one.day), one.tokens) for one in spend]
    return visit.show(
        "models",
        days=days,
        unpriced=sorted({call.model for call in calls if call.is_unpriced}),
        spend=spend,
        caps=caps(workspace),
        usd=bar_chart(usd, dollars, budget.daily_usd),
        tokens=bar_chart(tokens, compact, budget.daily_tokens),
        providers=provider_health(workspace),
        scores=routing_scores(workspace),
        durations=_durations(workspace, calls[:_CHARTED_CALLS]) if calls else None,
        calls=visit.paged(calls, _ROWS),
    )


def _against(cap: float, label: str, amount: float) -> Value:
    return Value(label, amount, amount > cap)


def _durations(workspace: Workspace, calls: Sequence[Call]) -> Chart:
    values = [
        Value(f"{one.time.astimezone(workspace.zone):%a %H:%M}", one.seconds, one.outcome != "ok")
        for one in reversed(calls)
    ]
    return bar_chart(values, lambda seconds: f"{compact(seconds)} s")
