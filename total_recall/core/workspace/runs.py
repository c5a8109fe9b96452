"""Runs a stage alone, and keeps a record of how it went for `status`."""

import contextlib
from collections.abc import Callable
from pathlib import Path

from total_recall.core.clock import stamp
from total_recall.core.errors import Failure, explain
from total_recall.core.text.redact import redact
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import Record, read_json
from total_recall.core.workspace.report import Report
from total_recall.core.workspace.run import Run


def run_stage(
    workspace: Workspace, name: str, work: Callable[[], Report], *, wait: bool = False
) -> Report:
    """One stage may call this for another, whose log and record it then writes."""
    with workspace.lock(name, wait=wait) as held:
        if not held:
            return Report(f"SKIPPED_LOCKED: another {name} is running.", {"skipped": "locked"})
        outer = workspace.name, workspace.warnings, workspace.run
        workspace.name, workspace.warnings = name, []
        try:
            with Run(name, workspace.now()) as workspace.run:
                report = work()
        except Exception as error:
            with contextlib.suppress(OSError, Failure):  # the same fault may stop the record
                _record(workspace, Report("", None, [explain(error)]))
            raise
        else:
            _record(workspace, report)
            return report
        finally:
            workspace.name, workspace.warnings, workspace.run = outer


def last_run(workspace: Workspace, name: str) -> Record:
    """`last_run`, `ok`, `summary` and `warnings`; and, once they happened, `last_success`,
    `last_error` and `last_error_at`.
    """
    return read_json(_record_path(workspace, name))


def _record_path(workspace: Workspace, name: str) -> Path:
    return workspace.paths.logs / "runs" / f"{name}.json"


def _record(workspace: Workspace, report: Report) -> None:
    if workspace.dry_run:
        return
    now = stamp(workspace.now())
    summary = redact(report.text.partition("\n")[0])
    record = last_run(workspace, workspace.name)
    record |= {
        "last_run": now,
        "ok": not report.errors,
        "summary": summary,
        "warnings": workspace.warnings[:10],
    }
    if report.errors:
        record |= {"last_error": redact("; ".join(report.errors)), "last_error_at": now}
    else:
        record["last_success"] = now
    for line in filter(None, [summary, *(f"error: {error}" for error in report.errors)]):
        workspace.log(line)
    plan = Plan()
    plan.write_json(_record_path(workspace, workspace.name), record)
    workspace.commit(plan)
