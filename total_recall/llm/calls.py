"""One line of the ledger, read leniently: it may be old, or edited by hand."""

from collections.abc import Callable, Iterable
from datetime import datetime
from typing import NamedTuple

from total_recall.core.clock import parse_time
from total_recall.core.text.display import one_line
from total_recall.core.text.values import number
from total_recall.core.workspace.records import Record
from total_recall.llm.errors import ModelDown, RateLimited, UnusableReply


class Call(NamedTuple):
    id: str
    time: datetime  # when it ended
    stage: str
    run: str
    role: str
    provider: str
    model: str
    reason: str  # why this model was chosen
    explored: bool
    outcome: str  # "ok", "interrupted" or an error's code
    error: str  # the kind of error, never its text, which could quote the prompt
    score: float | None  # None if the call says nothing about the model's quality
    input_tokens: int
    output_tokens: int
    usd: float
    seconds: float
    cooldown_until: datetime | None
    # Whether the provider named that time, rather than we guessed it.
    was_told_to_wait: bool

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    @property
    def is_unanswered(self) -> bool:
        return self.outcome in (ModelDown.code, RateLimited.code)

    @property
    def is_conclusive(self) -> bool:
        """False if the call ended for a reason of our own, such as Ctrl-C."""
        return self.is_unanswered or self.outcome in ("ok", UnusableReply.code)


class Spend(NamedTuple):
    tokens: int = 0
    usd: float = 0


def parse_call(line: Record, day_began: datetime) -> Call:
    def text(key: str) -> str:
        return one_line(value) if isinstance(value := line.get(key), str) else ""

    model, score = text("model") or "unknown", number(line.get("score"), 0, 1, -1)
    return Call(
        id=text("id"),
        time=parse_time(line.get("timestamp")) or day_began,
        stage=text("stage"),
        run=text("run"),
        role=text("role") or "unknown",
        provider=text("provider") or model.partition("/")[0],
        model=model,
        reason=text("reason"),
        explored=line.get("explored") is True,
        outcome=text("outcome"),
        error=text("error"),
        score=None if score < 0 else score,
        input_tokens=int(number(line.get("input_tokens"), 0, 1e12, 0)),
        output_tokens=int(number(line.get("output_tokens"), 0, 1e12, 0)),
        usd=number(line.get("usd"), 0, 1e9, 0),
        seconds=number(line.get("seconds"), 0, 1e9, 0),
        cooldown_until=parse_time(line.get("cooldown_until")),
        was_told_to_wait="retry_after" in line,
    )


def total(calls: Iterable[Call]) -> Spend:
    calls = list(calls)
    return Spend(sum(call.tokens for call in calls), round(sum(call.usd for call in calls), 6))


def grouped(calls: Iterable[Call], key: Callable[[Call], str]) -> dict[str, list[Call]]:
    groups: dict[str, list[Call]] = {}
    for call in calls:
        groups.setdefault(key(call), []).append(call)
    return groups


def moving_average(values: Iterable[float]) -> float:
    """Exponential, oldest value first. It starts from nothing, so the first counts no extra."""
    weighted = weight = 0.0
    for value in values:
        weighted, weight = weighted * 0.8 + value, weight * 0.8 + 1
    return round(weighted / weight, 4) if weight else 0
