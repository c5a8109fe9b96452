"""Runs each connected agent's hook. A hook exits 0 whatever happens, so we read what it says."""

import json
import os
import shlex
import tempfile
import time
from pathlib import Path

from total_recall.agents.hook_input import OFF_SWITCH, TRIAL
from total_recall.agents.wiring.hosts import WIRINGS
from total_recall.agents.wiring.launcher import Launcher, is_runnable
from total_recall.agents.wiring.state import read_connections
from total_recall.context.hooks.tasks import TaskQueue
from total_recall.context.hooks.trial import PASSED, STEPS
from total_recall.core import limits
from total_recall.core.errors import Failure
from total_recall.core.outside.programs import ProgramFailed, ProgramTimedOut, run_program
from total_recall.core.text.display import one_line, shorten
from total_recall.core.text.encoding import read_text
from total_recall.core.workspace.home import Workspace
from total_recall.ops.doctor.finding import Findings, fault, ok

_POLL_SECONDS = 0.2


def hooks(workspace: Workspace) -> Findings:
    for host in filter(read_connections(workspace).get, WIRINGS):
        for launcher in _launchers(workspace, host):
            try:
                with tempfile.TemporaryDirectory() as folder:
                    _try_hook(launcher, host, Path(folder, "stderr"))
            except Failure as error:
                yield fault(
                    f"{host}'s hook fails: {error}",
                    f"remove that cause, or install {launcher.program} again and run "
                    f"`total-recall connect {host}`; logs/hook.log may say more",
                )
            else:
                yield ok(f"{host}'s hook and its helper work")


def _launchers(workspace: Workspace, host: str) -> list[Launcher]:
    """The check of the agents reports a file that cannot be read, and whatever has moved."""
    parts = (part for part in WIRINGS[host](workspace).parts if part.label == "hooks")
    try:
        found = {launcher for part in parts for launcher in part.launchers(read_text(part.path))}
    except (Failure, OSError):
        return []
    return sorted(one for one in found if is_runnable(one.program) and os.path.isdir(one.workspace))


def _try_hook(launcher: Launcher, host: str, stderr: Path) -> None:
    # A file and no pipe, because the helper writes to it after the hook has ended.
    command = f"exec {shlex.join(launcher.hook(host))} 2>>{shlex.quote(str(stderr))}"
    _send(command, STEPS[0], stderr)
    tasks, deadline = TaskQueue(launcher.workspace), time.monotonic() + limits.HELPER_TRIAL_SECONDS
    while tasks.are_open() and not _complaint(stderr):
        if time.monotonic() > deadline:
            raise Failure(
                f"its helper has died, or is still at work after {limits.HELPER_TRIAL_SECONDS} s"
            )
        tasks.wait(time.monotonic() + _POLL_SECONDS)
    if complaint := _complaint(stderr):
        raise Failure(f"its helper says: {complaint}")
    _send(command, STEPS[1], stderr)


def _send(command: str, step: str, stderr: Path) -> None:
    variables = {name: value for name, value in os.environ.items() if name != OFF_SWITCH}
    event = json.dumps({"hook_event_name": TRIAL, "step": step})
    try:
        output = run_program(
            ["/bin/sh", "-c", command], variables, seconds=limits.HOOK_TIMEOUT_SECONDS, stdin=event
        )
    except ProgramTimedOut:
        raise Failure(f"it did not answer within {limits.HOOK_TIMEOUT_SECONDS} s") from None
    except ProgramFailed as error:
        raise Failure(_complaint(stderr) or f"it exited with status {error.status}") from None
    if PASSED not in output:
        raise Failure(_complaint(stderr) or "it gave no answer, as an older version would")


def _complaint(stderr: Path) -> str:
    """The last line that is no warning. That of a traceback names the error."""
    lines = read_text(stderr).splitlines()
    errors = [line for line in lines if line[:1].strip() and "warning: " not in line.lower()]
    return shorten(one_line(errors[-1].removeprefix("total-recall hook ")), 300) if errors else ""
