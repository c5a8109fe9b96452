"""What the ledger says, for `usage`, `status`, `doctor` and the dashboard. Nothing here writes."""

from datetime import date
from typing import NamedTuple

from total_recall.core.workspace.home import Workspace
from total_recall.llm import routing
from total_recall.llm.ledger import Call, Cap, Ledger, total


class DaySpend(NamedTuple):
    day: date
    calls: int
    tokens: int
    usd: float


def spend_by_day(workspace: Workspace, days: int) -> list[DaySpend]:
    """Oldest first, with the days on which nothing was spent."""
    ledger = Ledger(workspace)
    by_day = {day: ledger.calls(day) for day in ledger.days(days)}
    return [DaySpend(day, len(calls), *total(calls)) for day, calls in by_day.items()]


def caps(workspace: Workspace) -> list[Cap]:
    """The two daily caps, then the weekly ones that are set."""
    return Ledger(workspace).caps()


def provider_health(workspace: Workspace) -> list[routing.ProviderHealth]:
    return routing.provider_health(Ledger(workspace).recent(), workspace.now())


def cooldowns(workspace: Workspace) -> list[routing.Cooldown]:
    return [each for provider in provider_health(workspace) for each in provider.cooling]


def routing_scores(workspace: Workspace) -> list[routing.Score]:
    """They are kept whether or not `models.learned_routing` acts on them."""
    return routing.scores(Ledger(workspace).recent())


def recent_calls(workspace: Workspace, limit: int) -> list[Call]:
    """Newest first."""
    return Ledger(workspace).recent()[::-1][:limit]


def dollars(usd: float) -> str:
    return f"${usd:,.{4 if 0 < usd < 0.01 else 2}f}"


def amount(cap: Cap, value: float) -> str:
    return dollars(value) if cap.unit == "usd" else f"{value:,.0f} tokens"


def cap_line(cap: Cap) -> str:
    return (
        f"{amount(cap, cap.used)} spent of the {cap.period} cap of {amount(cap, cap.limit)} "
        f"({cap.setting})"
    )
