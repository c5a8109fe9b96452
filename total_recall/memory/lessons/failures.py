"""The record of commands that failed, with what has been done about those that are still open."""

from dataclasses import dataclass, field
from pathlib import Path

from total_recall.core import limits
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import Record, read_records, to_jsonl
from total_recall.store.lessons.runs import Run


@dataclass
class Failed:
    run: Run
    # open; passed, once the command gets as far as another error; or closed, once it has worked.
    state: str = "open"
    steps: list[Run] = field(default_factory=list)

    def to_record(self) -> Record:
        steps = [step.to_record() for step in self.steps]
        return self.run.to_record() | {"state": self.state, "steps": steps}


def read_failures(workspace: Workspace) -> list[Failed]:
    """From old to new."""
    return [
        Failed(run, str(record.get("state")), _steps(record.get("steps")))
        for record in read_records(_path(workspace), workspace.warn)
        if (run := Run.from_record(record))
    ]


def save_failures(workspace: Workspace, plan: Plan, failures: list[Failed]) -> None:
    plan.write(
        _path(workspace),
        to_jsonl(failed.to_record() for failed in failures[-limits.KEPT_FAILURES :]),
    )


def _steps(saved: object) -> list[Run]:
    records = [step for step in saved if isinstance(step, dict)] if isinstance(saved, list) else []
    return list(filter(None, map(Run.from_record, records)))


def _path(workspace: Workspace) -> Path:
    return workspace.paths.state / "failures.jsonl"
