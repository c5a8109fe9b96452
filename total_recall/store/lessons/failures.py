"""The failed commands that are on record, and those of them that keep coming back."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from total_recall.core import limits
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import Record, read_records, to_jsonl
from total_recall.store.lessons.runs import Run
from total_recall.store.lessons.signatures import error_key

_SESSIONS = 2
_LASTS_SECONDS = 90 * 86_400
# A failing test is mended in its session. A missing folder, tool or right waits for the next.
OF_THE_SURROUNDINGS = (
    r"(?i)not found|no such|unknown|unrecognized|unexpected argument|^usage: "
    r"|denied|not permitted|read-only|refused|could not (?:read|resolve)"
)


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
        for record in read_records(failures_file(workspace), workspace.warn)
        if (run := Run.from_record(record))
    ]


def save_failures(workspace: Workspace, plan: Plan, failures: list[Failed]) -> None:
    plan.write(
        failures_file(workspace),
        to_jsonl(failed.to_record() for failed in failures[-limits.KEPT_FAILURES :]),
    )


def _steps(saved: object) -> list[Run]:
    records = [step for step in saved if isinstance(step, dict)] if isinstance(saved, list) else []
    return list(filter(None, map(Run.from_record, records)))


def failures_file(workspace: Workspace) -> Path:
    return workspace.paths.state / "failures.jsonl"


def traps(failures: Iterable[Failed], project: str, now: float) -> list[tuple[int, Run]]:
    """Errors of the surroundings that sessions keep meeting: in how many, and the last time."""
    by_error: dict[str, list[Run]] = defaultdict(list)
    for run in (failed.run for failed in failures):
        if run.project == project and re.search(OF_THE_SURROUNDINGS, run.error):
            by_error[error_key(run.error)].append(run)
    found = ((len({run.session for run in runs}), runs[-1]) for runs in by_error.values())
    current = (one for one in found if one[0] >= _SESSIONS and now - one[1].time < _LASTS_SECONDS)
    return sorted(current, key=lambda one: -one[0])
