"""What became of each detached run."""

import re
from pathlib import Path

from total_recall.core import limits
from total_recall.core.errors import BadUsage
from total_recall.core.workspace.disk import locked
from total_recall.core.workspace.home import Report, Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import Record, read_json
from total_recall.extensions.commands.process import ending
from total_recall.store.commands.script import visible


def report_path(workspace: Workspace, run: str) -> Path:
    return _folder(workspace) / f"{run}.json"


def lock_path(workspace: Workspace, run: str) -> Path:
    """Held for as long as the run lasts. Unlike a process id, it cannot pass to another."""
    return _folder(workspace) / f"{run}.lock"


def plan_pruning(workspace: Workspace, plan: Plan) -> None:
    for run in _runs(workspace)[: 1 - limits.KEPT_REPORTS]:
        if not _is_alive(workspace, run):
            plan.delete(report_path(workspace, run))
            plan.delete(lock_path(workspace, run))


def list_runs(workspace: Workspace) -> Report:
    runs = [_read(workspace, run) for run in _runs(workspace)]
    data = [{key: value for key, value in run.items() if key != "output"} for run in runs]
    return Report("\n".join(map(_headline, runs)) or "No command has run detached.", data)


def show_run(workspace: Workspace, run: str, *, wait: bool) -> Report:
    if run not in _runs(workspace):
        raise BadUsage(f"there is no run {run}; `total-recall command report` lists them")
    if wait:
        with locked(lock_path(workspace, run)):
            pass
    report = _read(workspace, run)
    text = f"{_headline(report)}\n\n{visible(str(report.get('output', '')))}".rstrip()
    failed = wait and report["status"] != "succeeded"
    return Report(text, report, [f"the run {run} did not succeed"] if failed else [])


def _folder(workspace: Workspace) -> Path:
    return workspace.paths.logs / "commands"


def _runs(workspace: Workspace) -> list[str]:
    """Oldest first."""
    runs = (path.stem for path in _folder(workspace).glob("*.json"))
    return sorted(run for run in runs if re.fullmatch(r"\d{8}-\d{6}-[0-9a-f]+", run))


def _is_alive(workspace: Workspace, run: str) -> bool:
    if not lock_path(workspace, run).exists():
        return False
    with locked(lock_path(workspace, run), wait=False) as held:
        return not held


def _read(workspace: Workspace, run: str) -> Record:
    # In this order, or a run that ends between the two would pass for killed.
    is_alive = _is_alive(workspace, run)
    report = read_json(report_path(workspace, run)) | {"id": run}
    if not report.get("finished"):
        return report | {"status": "running" if is_alive else "killed"}
    return report | {"status": "succeeded" if report.get("exit_status") == 0 else "failed"}


def _headline(report: Record) -> str:
    status = report.get("exit_status")
    detail = {
        "running": f"; `kill {report.get('pid')}` stops it" if report.get("pid") else "",
        "killed": " before it could report",
        "failed": f": {ending(status)}" if isinstance(status, int) else " to start",
    }.get(report["status"], "")
    return f"{report['id']}  {report.get('command', '')}  {report['status']}{detail}"
