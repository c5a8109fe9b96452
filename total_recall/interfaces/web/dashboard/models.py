"""Models: spend against budget, provider health, routing scores and recent calls."""

from collections.abc import Sequence
from typing import Literal

from fastapi import APIRouter
from starlette.responses import Response

from total_recall.core.workspace.home import Workspace
from total_recall.interfaces.web.dashboard.charts import Chart, Value, bar_chart
from total_recall.interfaces.web.dashboard.filters import compact, short_date
from total_recall.interfaces.web.dashboard.pages import ThisVisit
from total_recall.llm.calls import Call
from total_recall.ops.usage import overview
from total_recall.ops.usage.amounts import dollars

router = APIRouter()

_MOST_CALLS = 500
_CHARTED_CALLS = 50
_ROWS = 10


@router.get("/models")
def models(visit: ThisVisit, days: Literal["7", "30", "90"] = "30") -> Response:
    workspace = visit.workspace
    budget, spend = workspace.settings.models.budget, overview.spend_by_day(workspace, int(days))
    calls = overview.recent_calls(workspace, _MOST_CALLS)
    usd = [_against(budget.daily_usd, short_date(one.day), one.usd) for one in spend]
    tokens = [_against(budget.daily_tokens, short_date(one.day), one.tokens) for one in spend]
    return visit.show(
        "models",
        days=days,
        spend=spend,
        caps=overview.caps(workspace),
        usd=bar_chart(usd, dollars, budget.daily_usd),
        tokens=bar_chart(tokens, compact, budget.daily_tokens),
        providers=overview.provider_health(workspace),
        scores=overview.routing_scores(workspace),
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
