"""Starts a command in the background, under a process of ours that keeps its report."""

import contextlib
import fcntl
import json
import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from total_recall.core import limits
from total_recall.core.clock import stamp
from total_recall.core.errors import BadUsage, Failure, explain
from total_recall.core.text.redact import hide_everywhere, storable
from total_recall.core.workspace.disk import locked, open_private
from total_recall.core.workspace.home import Report, Workspace, open_workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import Record, read_json
from total_recall.extensions.running import Checked, ending, environment, execute, lay_out
from total_recall.store.commands.script import visible

# More is redacted than is reported, so that a secret is never cut in two first.
_KEPT_BYTES = 8 * limits.REPORT_CHARACTERS
_SAVE_SECONDS = 2


def _report_path(workspace: Workspace, run: str) -> Path:
    return _folder(workspace) / f"{run}.json"


def _lock_path(workspace: Workspace, run: str) -> Path:
    """Held for as long as the run lasts. Unlike a process id, it cannot pass to another."""
    return _folder(workspace) / f"{run}.lock"


def list_runs(workspace: Workspace) -> Report:
    runs = [_read(workspace, run) for run in _runs(workspace)]
    data = [{key: value for key, value in run.items() if key != "output"} for run in runs]
    return Report("\n".join(map(_headline, runs)) or "No command has run detached.", data)


def show_run(workspace: Workspace, run: str, *, wait: bool) -> Report:
    if run not in _runs(workspace):
        raise BadUsage(f"there is no run {run}; `total-recall command report` lists them")
    if wait:
        with locked(_lock_path(workspace, run)):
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
    if not _lock_path(workspace, run).exists():
        return False
    with locked(_lock_path(workspace, run), wait=False) as held:
        return not held


def _read(workspace: Workspace, run: str) -> Record:
    # In this order, or a run that ends between the two would pass for killed.
    is_alive = _is_alive(workspace, run)
    report = read_json(_report_path(workspace, run)) | {"id": run}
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


def detach(workspace: Workspace, checked: Checked, arguments: Sequence[str]) -> Report:
    verb, now = checked.verb, workspace.now()
    run = f"{now:%Y%m%d-%H%M%S}-{os.urandom(3).hex()}"
    report = {"id": run, "command": verb.name, "started": stamp(now), "finished": None}
    report |= {"pid": None, "exit_status": None, "output": ""}
    with open(_lock_path(workspace, run), "ab", opener=open_private) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # the keeper inherits it, so there is no gap
        plan = Plan()
        for old in _runs(workspace)[: 1 - limits.KEPT_REPORTS]:
            if not _is_alive(workspace, old):
                plan.delete(_report_path(workspace, old))
                plan.delete(_lock_path(workspace, old))
        plan.write_json(_report_path(workspace, run), report)
        workspace.commit(plan)
        folder, command = lay_out(checked)
        job = [str(workspace.root), str(folder), verb.valid_header().variables, report]
        keeper = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, json.dumps(job), *command, *arguments],
            stdin=subprocess.DEVNULL if os.isatty(0) else None,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=[lock.fileno()],
            start_new_session=True,
        )
    keeper.returncode = 0  # or Python warns that nobody waits for it
    return Report(
        f"Started {verb.name} as run {run}. Read it with `total-recall command report {run}`.",
        {"id": run, "pid": keeper.pid, "path": str(_report_path(workspace, run))},
    )


class _Keeper:
    def __init__(self, workspace: Workspace, report: Record) -> None:
        self._workspace = workspace
        self._report: Record = report | {"pid": os.getpid()}
        self._output = bytearray()
        self._is_cut = False
        self._is_saved = False
        self._due = 0.0

    def take(self, piece: bytes) -> None:
        self._output += piece
        self._is_saved &= not piece
        if len(self._output) > _KEPT_BYTES:
            del self._output[:-_KEPT_BYTES]
            self._is_cut = True
        if not self._is_saved and time.monotonic() >= self._due:
            # The last line may end in half a secret.
            whole = max(map(self._output.rfind, (b"\n", b"\r"))) + 1
            with contextlib.suppress(Failure, OSError):  # a full disk must not stop the command
                self._save(self._output[:whole])
            self._is_saved, self._due = True, time.monotonic() + _SAVE_SECONDS

    def finish(self, status: int | None) -> None:
        self._report |= {"finished": stamp(self._workspace.now()), "exit_status": status}
        self._save(self._output)

    def _save(self, output: bytearray) -> None:
        text = storable(output.decode(errors="replace"))
        if self._is_cut or len(text) > limits.REPORT_CHARACTERS:
            text = f"[earlier output was dropped]\n{text[-limits.REPORT_CHARACTERS :]}"
        plan = Plan()
        path = _report_path(self._workspace, self._report["id"])
        plan.write_json(path, self._report | {"output": text})
        self._workspace.commit(plan)


def _keep(job: str, *command: str) -> None:
    root, folder, declared, report = json.loads(job)
    try:
        workspace = open_workspace(root, name="command")
        secrets = [*workspace.dotenv.values(), *(os.environ.get(name, "") for name in declared)]
        for line in "\n".join(secrets).splitlines():
            hide_everywhere(line)
        keeper = _Keeper(workspace, report)
        try:
            variables = environment(workspace, declared, as_json=False)
            status = execute(command, variables, keeper.take, detached=True)
        except (Failure, OSError) as error:
            keeper.take(f"{explain(error)}\n".encode(errors="replace"))
            keeper.finish(None)
        else:
            workspace.log(f"{report['command']}, run {report['id']}, {ending(status)}")
            keeper.finish(status)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    _keep(*sys.argv[1:])
