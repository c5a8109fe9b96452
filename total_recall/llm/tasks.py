"""The ways in which a call fails, and what every stage then does. The input stays queued."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from total_recall.core import limits
from total_recall.core.errors import Failure
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import read_json


class ModelDown(Failure):
    """No model could be reached. Try again for as long as it lasts."""

    code = "model_down"


class TooLarge(ModelDown):
    """More than the provider takes at once. No part of the input is at fault."""


class ModelTimedOut(TooLarge):
    """The request arrived, so it may be billed."""


class RateLimited(ModelDown):
    """The provider asked us to wait: for `retry_after` seconds, if it said how long."""

    code = "rate_limited"

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class UnusableReply(Failure):
    """A model answered with nothing that could be used. The input itself may be the cause."""

    code = "unusable_reply"


class OverBudget(Failure):
    """The call would pass a daily or weekly cap, and was not made."""

    code = "over_budget"


class Strikes:
    """Counts unusable replies against their input, so that none blocks the rest or burns money.

    Input that is set aside stays in its queue, and is passed over until `--retry`.
    """

    def __init__(self, workspace: Workspace, stage: str, flag: str = "--retry") -> None:
        self._retry = f"{stage} {flag}"
        self._path = workspace.paths.state / "strikes" / f"{stage}.json"
        self._counts: dict[str, int] = read_json(self._path)

    def of(self, id: str) -> int:
        return self._counts.get(id, 0)

    def set_aside(self) -> set[str]:
        return {id for id, count in self._counts.items() if count >= limits.STRIKES}

    def fate_of(self, ids: Iterable[str]) -> str:
        """What to tell the user if any of them is set aside."""
        count = len(self.set_aside().intersection(ids))
        return f"{count:,} set aside; `{self._retry}` tries again" if count else ""

    def add(self, plan: Plan, ids: Iterable[str]) -> None:
        """Call it at most once a run for the same input."""
        self._save(plan, self._counts | {id: self.of(id) + 1 for id in ids})

    def clear(self, plan: Plan, ids: Iterable[str]) -> None:
        gone = set(ids)
        self._save(plan, {id: count for id, count in self._counts.items() if id not in gone})

    def _save(self, plan: Plan, counts: dict[str, int]) -> None:
        if counts != self._counts:
            self._counts = counts
            plan.write_json(self._path, counts)


class Task:
    """One run of a stage's model work, a batch at a time.

    `fate` tells the user what becomes of input that no model takes. After `patience` unusable
    replies in a row, the fault is taken for the model's and not the input's.
    """

    def __init__(
        self, workspace: Workspace, strikes: Strikes | None, fate: str, *, patience: int = 1
    ) -> None:
        self._workspace = workspace
        self._strikes = strikes
        self._fate = fate
        self._patience = patience
        self._unusable = 0
        self.is_stopped = self.is_over_budget = False
        self.errors: list[str] = []

    @contextmanager
    def attempt(self) -> Iterator[list[str]]:
        """Surround one batch, and put its ids into the list. A model's failure ends the block."""
        ids: list[str] = []
        strikes, plan = self._strikes, Plan()
        try:
            yield ids
        except OverBudget as error:
            self.is_stopped = self.is_over_budget = True
            self._workspace.warn(f"{error}; {self._fate}")
        except ModelDown as error:
            self.is_stopped = True
            self.errors.append(f"{error}; {self._fate}")
        except UnusableReply as error:
            self._unusable += 1
            self.is_stopped = self._unusable >= self._patience
            fate = self._fate
            if strikes:
                strikes.add(plan, ids)
                fate = strikes.fate_of(ids) or fate
            self.errors.append(f"{error}; {fate}")
        else:
            self._unusable = 0
            if strikes:
                strikes.clear(plan, ids)
        self._workspace.commit(plan)
