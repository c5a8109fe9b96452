"""`run --once`: every stage, one after the other."""

import math
from collections.abc import Callable

from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record, parse_record
from total_recall.core.workspace.report import Report
from total_recall.ops.schedule.children import Children, Outcome
from total_recall.ops.schedule.table import STAGES, jobs_for

_COLUMN = max(map(len, STAGES)) + 2


def run_once(workspace: Workspace, show: Callable[[str], None] | None) -> Report:
    """`show` gets each stage's text as it ends. Without it, the stages answer in JSON."""
    flags = ["--dry-run"] * workspace.dry_run + ["--json"] * (show is None)
    results, errors = [], []
    with Children(workspace.root, by_hand=workspace.is_by_hand) as children:
        for stage in (job.stage for job in jobs_for(workspace.settings) if not job.trigger):
            children.start(stage, [stage, *flags])
            children.wait(stage, math.inf)
            if children.stopping:
                errors.append(f"interrupted during {stage}; its input is still queued")
                break
            (outcome,) = children.collect()
            results.append(_result(outcome))
            if outcome.exit_code:
                errors.append(_failure(outcome, results[-1]))
            if show:
                show(describe(outcome))
    return Report("", {"stages": results}, errors)


def describe(outcome: Outcome) -> str:
    text = outcome.output or ("Failed." if outcome.exit_code else "Done.")
    first, *rest = text.split("\n")
    indented = (f"{'':{_COLUMN}}{line}".rstrip() for line in rest)
    return "\n".join([f"{outcome.name:{_COLUMN}}{first}", *indented])


def _result(outcome: Outcome) -> Record:
    answer = parse_record(outcome.output) or {}
    return {"stage": outcome.name, **answer, "ok": not outcome.exit_code}


def _failure(outcome: Outcome, result: Record) -> str:
    reason = result.get("error", {}).get("message") or f"exit status {outcome.exit_code}"
    return f"{outcome.name} failed: {reason}"
