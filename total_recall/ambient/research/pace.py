"""Keeps requests within each service's limits, from one run to the next."""

import math
import time
from datetime import timedelta
from typing import NamedTuple

from total_recall.core.errors import Failure
from total_recall.core.text.values import number
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import Record, read_json

_LONGEST_PAUSE_SECONDS = 31 * 86400


class Rate(NamedTuple):
    requests: int
    seconds: float


class Pace:
    """Only the stage uses it, and that runs alone."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._path = workspace.paths.state / "research-pace.json"
        saved = read_json(self._path).items()
        self._services = {name: state for name, state in saved if isinstance(state, dict)}

    def take_turn(self, service: str, rate: Rate) -> None:
        """Wait until a request is due. It is counted before it is sent, in case we die."""
        self.check_pause(service)
        asked = self._services.get(service, {}).get("asked")
        times = [_amount(one) for one in asked] if isinstance(asked, list) else []
        if len(times) >= rate.requests:
            due = times[-rate.requests] + rate.seconds
            time.sleep(min(max(due - self._now(), 0), rate.seconds))
        self._save(
            service,
            asked=[*times, self._now()][-rate.requests :],
            month=self._month(),
            count=self.used_this_month(service) + 1,
        )

    def used_this_month(self, service: str) -> int:
        state = self._services.get(service, {})
        return int(_amount(state.get("count"))) if state.get("month") == self._month() else 0

    def pause(self, service: str, seconds: float) -> None:
        self._save(service, paused_until=self._now() + min(seconds, _LONGEST_PAUSE_SECONDS))

    def check_pause(self, service: str) -> None:
        left = _amount(self._services.get(service, {}).get("paused_until")) - self._now()
        if left > 0:
            end = self._workspace.now() + timedelta(seconds=min(left, _LONGEST_PAUSE_SECONDS))
            until = f"{end.astimezone(self._workspace.zone):%Y-%m-%d %H:%M}"
            raise Failure(f"{service} asked for a pause until {until}")

    def _save(self, service: str, **changes: object) -> None:
        state: Record = self._services.get(service, {}) | changes
        self._services[service] = state
        plan = Plan()
        plan.write_json(self._path, self._services)
        self._workspace.commit(plan)

    def _now(self) -> float:
        return self._workspace.now().timestamp()

    def _month(self) -> str:
        return f"{self._workspace.now():%Y-%m}"


def _amount(value: object) -> float:
    return number(value, 0, math.inf, 0)
