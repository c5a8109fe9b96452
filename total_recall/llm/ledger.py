"""The record of every model call, and the caps that are kept against it.

The ledger is a log, outside the Plan: what a failed stage or a dry run spent is spent.
"""

import json
import os
from collections.abc import Callable, Iterable
from datetime import date, datetime, time, timedelta
from functools import lru_cache
from pathlib import Path
from typing import Literal, NamedTuple

from total_recall.core.clock import parse_time, stamp
from total_recall.core.text.display import one_line
from total_recall.core.text.values import number
from total_recall.core.workspace import disk
from total_recall.core.workspace.disk import locked
from total_recall.core.workspace.files import version_of
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record, read_json, read_records, to_jsonl
from total_recall.llm.tasks import ModelDown, OverBudget, RateLimited, UnusableReply

_PERIOD_DAYS = {"daily": 1, "weekly": 7}
_UNITS: tuple[Literal["tokens", "usd"], ...] = ("tokens", "usd")
_RECENT_DAYS = 28
_RECENT_CALLS = 5000
# A call sets aside room for its longest reply, so a cap stops work before all of it is spent.
_NEARLY_ALL = 0.95
# With a channel for alerts, this share of each cap is kept for the roles that find them.
_FOR_ALERTS = 0.15
_ALERT_ROLES = ("scoring", "rumination")


class Call(NamedTuple):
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
    # The prompt's tokens, if it timed out or was too large; the reply's, if thinking used them up.
    too_large: int = 0
    too_short: int = 0
    # It cost something, and nobody says how much.
    is_unpriced: bool = False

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
        too_large=int(number(line.get("too_large"), 0, 1e12, 0)),
        is_unpriced=line.get("unpriced") is True,
        too_short=int(number(line.get("too_short"), 0, 1e12, 0)),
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


class Cap(NamedTuple):
    period: str  # "daily" is the local day, and "weekly" that day and the six before it
    unit: Literal["tokens", "usd"]
    limit: float
    used: float  # with what is set aside for calls under way
    kept: float = 0  # for alerts, from the role that asks

    @property
    def setting(self) -> str:
        return f"models.budget.{self.period}_{self.unit}"

    @property
    def left(self) -> float:
        return max(0, round(self.limit - self.used - self.kept, 6))

    @property
    def is_reached(self) -> bool:
        return self.used > 0 and self.used >= self.limit * _NEARLY_ALL

    def refusal(self) -> OverBudget:
        until = "tomorrow" if self.period == "daily" else "the last seven days leave room"
        kept = f", less {_FOR_ALERTS:.0%} that is kept for alerts" if self.kept else ""
        return OverBudget(
            f"the next model call would pass the {self.period} cap ({self.setting}: "
            f"{self.limit:,}{kept}); the rest waits until {until}, or until the cap is raised"
        )


class Ledger:
    def __init__(self, workspace: Workspace, role: str = "") -> None:
        """The caps are those that hold for `role`."""
        self._workspace = workspace
        has_alerts = role and workspace.settings.notifications.channels()
        self._share = _FOR_ALERTS if has_alerts and role not in _ALERT_ROLES else 0
        self._folder = workspace.paths.logs / "ledger"
        self._reserved = self._folder / "reserved.json"

    def days(self, count: int) -> list[date]:
        """Oldest first, ending with today."""
        today = self._workspace.today()
        return [today - timedelta(back) for back in reversed(range(count))]

    def calls(self, day: date) -> tuple[Call, ...]:
        path = self._path(day)
        version = version_of(path)
        return _read(path, self._start_of(day), version) if version else ()

    def warn_of_damage(self, day: date) -> None:
        """A line that cannot be read counts towards no sum and no cap."""
        read_records(self._path(day), self._workspace.warn)

    def recent(self) -> list[Call]:
        """What health and routing are worked out from, oldest first."""
        calls: list[Call] = []
        for day in reversed(self.days(_RECENT_DAYS)):
            calls[:0] = self.calls(day)
            if len(calls) >= _RECENT_CALLS:
                break
        return sorted(calls[-_RECENT_CALLS:], key=lambda call: call.time)

    def unsettled(self, days: int = _PERIOD_DAYS["weekly"]) -> list[Call]:
        """The most that calls can cost which are under way, or whose process died."""
        wanted = {day.isoformat(): day for day in self.days(days)}
        return [
            parse_call(held, self._start_of(wanted[held["day"]]))
            for held in self._reservations().values()
            if held["day"] in wanted
        ]

    def caps(self) -> list[Cap]:
        """Those that are set."""
        budget, caps = self._workspace.settings.models.budget, []
        for period, days in _PERIOD_DAYS.items():
            tokens, usd = getattr(budget, f"{period}_tokens"), getattr(budget, f"{period}_usd")
            if tokens is None and usd is None:
                continue
            # In this order, a call that settles meanwhile is counted twice rather than never.
            held = self.unsettled(days)
            calls = [*held, *(call for day in self.days(days) for call in self.calls(day))]
            used, on_alerts = total(calls), total(x for x in calls if x.role in _ALERT_ROLES)
            for unit, limit in zip(_UNITS, (tokens, usd), strict=True):
                if limit is not None:
                    kept = max(0, limit * self._share - getattr(on_alerts, unit))
                    caps.append(Cap(period, unit, limit, getattr(used, unit), kept))
        return caps

    def tightest(self, unit: str) -> Cap:
        return min((cap for cap in self.caps() if cap.unit == unit), key=lambda cap: cap.left)

    def reserve(self, run: str, most: Spend) -> str:
        """Set aside the most that a call can cost. If its process dies, that stays spent."""
        with locked(self._folder / "lock"):
            for cap in self.caps():
                if getattr(most, cap.unit) > cap.left:
                    raise cap.refusal()
            call_id = f"c-{os.urandom(6).hex()}"
            day = self._workspace.today().isoformat()
            held = {"day": day, "run": run, "input_tokens": most.tokens, "usd": most.usd}
            self._save(self._reservations() | {call_id: held})
        return call_id

    def settle(self, call_id: str, call: Record) -> None:
        """Replace a reservation by what the call really cost."""
        workspace = self._workspace
        with locked(self._folder / "lock"):
            reservations = self._reservations()
            held = reservations.pop(call_id, {})
            line = {"id": call_id, "timestamp": stamp(workspace.now()), "stage": workspace.name}
            line |= {"run": held.get("run", ""), **call}
            # A call that ends after midnight belongs to the day whose cap it was checked against.
            path = self._path(held.get("day") or workspace.today())
            disk.append_lines(path, to_jsonl([line]).encode())
            disk.sync([path])
            self._save(reservations)

    def _path(self, day: date | str) -> Path:
        return self._folder / f"{day}.jsonl"

    def _start_of(self, day: date) -> datetime:
        return datetime.combine(day, time(), self._workspace.zone)

    def _reservations(self) -> dict[str, Record]:
        week = [day.isoformat() for day in self.days(_PERIOD_DAYS["weekly"])]
        return {
            id: held
            for id, held in read_json(self._reserved).items()
            if isinstance(held, dict) and held.get("day") in week
        }

    def _save(self, reservations: dict[str, Record]) -> None:
        disk.replace(self._reserved, json.dumps(reservations).encode())


@lru_cache(maxsize=2 * _RECENT_DAYS)
def _read(path: Path, day_began: datetime, version: str) -> tuple[Call, ...]:
    """A new `version` voids the cache, so a long run reads only today's file again."""
    lines = read_records(path, lambda _: None)  # `usage` names the bad ones
    return tuple(parse_call(line, day_began) for line in lines)
