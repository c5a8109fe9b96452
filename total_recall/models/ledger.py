"""The record of every model call, and the daily caps that are kept against it.

The ledger is a log, outside the Plan: what a failed stage or a dry run spent is spent.
"""

import json
import os
from collections.abc import Iterable
from datetime import date
from pathlib import Path
from typing import NamedTuple

from total_recall.clock import stamp
from total_recall.models.errors import OverBudget
from total_recall.text.values import number
from total_recall.workspace import disk
from total_recall.workspace.home import Workspace
from total_recall.workspace.locks import locked
from total_recall.workspace.records import Record, read_json, read_records, to_jsonl


class Spend(NamedTuple):
    tokens: int = 0
    usd: float = 0


def total(calls: Iterable[Record]) -> Spend:
    tokens, usd = 0.0, 0.0
    for call in calls:
        tokens += sum(
            number(call.get(f"{side}_tokens"), 0, 1e12, 0) for side in ("input", "output")
        )
        usd += number(call.get("usd"), 0, 1e9, 0)
    return Spend(int(tokens), round(usd, 6))


class Ledger:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._folder = workspace.paths.logs / "ledger"
        self._reserved = self._folder / "reserved.json"

    def calls(self, day: date) -> list[Record]:
        return read_records(self._path(day))

    def left_today(self) -> Spend:
        budget = self._workspace.settings.models.budget
        spent = total([*self.calls(self._workspace.today()), *self._reservations().values()])
        return Spend(budget.daily_tokens - spent.tokens, budget.daily_usd - spent.usd)

    def reserve(self, input_tokens: int, output_tokens: int, usd: float) -> str:
        """Set aside the most that a call can cost. If its process dies, that stays spent."""
        with locked(self._folder / "lock"):
            left = self.left_today()
            if input_tokens + output_tokens > left.tokens:
                raise self.over_budget("daily_tokens")
            if usd and usd > left.usd:
                raise self.over_budget("daily_usd")
            call_id = f"c-{os.urandom(6).hex()}"
            day = self._workspace.today().isoformat()
            held = {
                "day": day,
                "input_tokens": input_tokens,
                "output_tokens": output_tokens,
                "usd": usd,
            }
            self._save(self._reservations() | {call_id: held})
        return call_id

    def settle(self, call_id: str, call: Record) -> None:
        """Replace a reservation by what the call really cost."""
        record = {
            "id": call_id,
            "timestamp": stamp(self._workspace.now()),
            "stage": self._workspace.name,
            **call,
        }
        with locked(self._folder / "lock"):
            disk.append_lines(self._path(self._workspace.today()), to_jsonl([record]).encode())
            disk.sync([self._path(self._workspace.today())])
            self._save({id: held for id, held in self._reservations().items() if id != call_id})

    def over_budget(self, cap: str) -> OverBudget:
        limit = getattr(self._workspace.settings.models.budget, cap)
        return OverBudget(
            f"the next model call would pass the daily cap (models.budget.{cap}: {limit:,}); "
            "the rest waits until tomorrow, or until the cap is raised"
        )

    def _path(self, day: date) -> Path:
        return self._folder / f"{day}.jsonl"

    def _reservations(self) -> dict[str, Record]:
        today = self._workspace.today().isoformat()
        return {
            id: held for id, held in read_json(self._reserved).items() if held.get("day") == today
        }

    def _save(self, reservations: dict[str, Record]) -> None:
        disk.replace(self._reserved, json.dumps(reservations).encode())
