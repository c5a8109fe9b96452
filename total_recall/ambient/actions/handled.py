"""Which insights have been acted on, and the log of what was done."""

from collections.abc import Iterable
from pathlib import Path

from total_recall.core.clock import stamp
from total_recall.core.text.values import at, number, strings
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import Record, read_json, read_records
from total_recall.store.events.insights import History


class Handled:
    def __init__(self, workspace: Workspace, history: History) -> None:
        self._workspace = workspace
        self._history = history
        self._path = state_path(workspace)
        self._log_path = _log_path(workspace)
        saved = read_json(self._path)
        self.ids = set(strings(saved.get("handled")))
        is_today = saved.get("day") == workspace.today().isoformat()
        self.notified_today = int(number(saved.get("notified"), 0, 1000, 0)) if is_today else 0

    def save(self, plan: Plan, handled: Iterable[str], notified: int) -> None:
        state = {
            "handled": sorted(self.ids.union(handled) & self._history.insights.keys()),
            "day": self._workspace.today().isoformat(),
            "notified": self.notified_today + notified,
        }
        plan.write_json(self._path, state)

    def log(self, plan: Plan, stage: str, payload: Record) -> None:
        record = {"timestamp": stamp(self._workspace.now()), "mode": "execute_actions_only"}
        plan.append_records(self._log_path, [record | {"stage": stage, "payload": payload}])


def state_path(workspace: Workspace) -> Path:
    return workspace.paths.state / "ambient-actions.json"


def read_log(workspace: Workspace) -> list[Record]:
    return read_records(_log_path(workspace), workspace.warn)


def notices(workspace: Workspace) -> dict[str, str]:
    """By insight id, the words in which a model chose to have its alert sent."""
    done = (
        one.get("payload") for one in read_log(workspace) if one.get("stage") == "action_executed"
    )
    return {
        str(at(one, "insight")): str(at(one, "content"))
        for one in done
        if at(one, "action_type") == "notify"
    }


def _log_path(workspace: Workspace) -> Path:
    return workspace.paths.rumination / "ambient-actions-log.jsonl"
