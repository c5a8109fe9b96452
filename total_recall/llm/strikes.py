"""Counts unusable replies against their input, so that no input blocks the rest or burns money."""

from collections.abc import Iterable

from total_recall.core import limits
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import read_json


class Strikes:
    """Input that is set aside stays in its queue, and is passed over until `--retry`."""

    def __init__(self, workspace: Workspace, stage: str) -> None:
        self._path = workspace.paths.state / "strikes" / f"{stage}.json"
        self._counts: dict[str, int] = read_json(self._path)

    def of(self, id: str) -> int:
        return self._counts.get(id, 0)

    def set_aside(self) -> set[str]:
        return {id for id, count in self._counts.items() if count >= limits.STRIKES}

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
