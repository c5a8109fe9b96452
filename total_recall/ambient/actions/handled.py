"""Which insights have been acted on, and the log of what was done."""

from collections.abc import Iterable

from total_recall.core.clock import parse_time, stamp
from total_recall.core.text.values import number, strings
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import Record, read_json, read_records
from total_recall.store.events.insights import History


class Handled:
    def __init__(self, workspace: Workspace, history: History) -> None:
        self._workspace = workspace
        self._history = history
        self._path = workspace.paths.state / "ambient-actions.json"
        self._log_path = workspace.paths.rumination / "ambient-actions-log.jsonl"
        saved = read_json(self._path)
        self.ids = set(strings(saved.get("handled"))) if saved else self._handled_by_shell()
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

    def _handled_by_shell(self) -> set[str]:
        """The shell version kept no ids, but logged when it last chose actions."""
        runs = [
            parse_time(record.get("timestamp"))
            for record in read_records(self._log_path, self._workspace.warn)
            if record.get("stage") == "classification_complete"
        ]
        last = max(filter(None, runs), default=None)
        insights = self._history.insights.values()
        return {insight.id for insight in insights if last and insight.timestamp <= last}
