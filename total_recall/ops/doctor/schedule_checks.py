"""Whether anything starts the stages, and whether it still can."""

import os
import shlex
import sys
from datetime import datetime, timedelta

from total_recall.core.clock import ago, parse_time
from total_recall.core.outside.programs import ProgramFailed, run_program
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.runs import last_run
from total_recall.ops.doctor.finding import Findings, advice, fault, ok
from total_recall.ops.doctor.stages import is_overdue
from total_recall.ops.schedule.crontab import NoCron, read_crontab
from total_recall.ops.schedule.environment import carried_variables, lost_variables
from total_recall.ops.schedule.install import installed_at
from total_recall.ops.schedule.lines import (
    Installed,
    belongs_to,
    is_of_shell_version,
    parse_line,
    program,
)
from total_recall.ops.schedule.table import STAGES, jobs_for

_INSTALL = "run `total-recall schedule install`"
# A shorter silence may be a machine that slept.
_SURELY_STOPPED = timedelta(days=1)


def schedule(workspace: Workspace) -> Findings:
    has_runner = workspace.is_locked("run")
    if has_runner:
        yield ok("`total-recall run` is at work")
    try:
        lines = read_crontab()
    except NoCron:
        lines = []
    yield from _leftovers(lines)
    own = [line for line in lines if belongs_to(workspace.root, line)]
    if jobs := list(filter(None, map(parse_line, own))):
        found = [*_program(jobs[0]), *_drift(workspace, jobs), *_overdue(workspace, jobs)]
        yield from found or [ok(f"{len(jobs)} cron jobs are installed")]
    elif not has_runner:
        yield advice(
            "no schedule is installed, so stages run only when you start them",
            f"{_INSTALL}, or keep `total-recall run` going",
        )


def _leftovers(lines: list[str]) -> Findings:
    for line in filter(is_of_shell_version, lines):
        yield advice(
            f"your crontab also runs the shell version: {line.strip()}",
            "if that is for this workspace, delete the line with `crontab -e`",
        )
    for root in {job.root for job in map(parse_line, lines) if job and not job.root.exists()}:
        yield fault(
            f"cron runs stages for {root}, which is gone",
            f"run `total-recall schedule remove --workspace {shlex.quote(str(root))}`",
        )


def _program(job: Installed) -> Findings:
    try:
        bare = {"HOME": os.path.expanduser("~"), **job.variables}
        run_program([*program(job.python), "--version"], bare, seconds=30)
    except ProgramFailed as error:
        reason = error if os.path.exists(job.python) else "it is gone"
        yield fault(f"cron cannot start total-recall with {job.python}: {reason}", _INSTALL)
        return
    if os.path.dirname(job.python) != os.path.dirname(sys.executable):
        yield advice(f"cron runs another installation, that of {job.python}", _INSTALL)


def _drift(workspace: Workspace, jobs: list[Installed]) -> Findings:
    installed = [job.arguments for job in jobs]
    wanted = jobs_for(workspace.settings)
    if missing := [job.name for job in wanted if job.arguments not in installed]:
        yield advice(f"cron does not run {', '.join(missing)}", _INSTALL)
    carried = carried_variables(workspace).items() - jobs[0].variables.items()
    if names := sorted(name for name, _ in carried):
        yield advice(f"this shell and cron differ in {', '.join(names)}", _INSTALL)
    if lost := lost_variables(workspace):
        yield fault(
            f"cron runs without {', '.join(lost)}, which only this shell has",
            f"add to {workspace.paths.dotenv} whatever the stages should use",
        )


def _overdue(workspace: Workspace, jobs: list[Installed]) -> Findings:
    now, installed = workspace.now(), [job.arguments for job in jobs]
    silent: dict[str, datetime] = {}
    for stage, job in STAGES.items():
        ran = parse_time(last_run(workspace, stage).get("last_run"))
        since = max(filter(None, [ran, installed_at(workspace)]), default=now)
        if job.arguments in installed and is_overdue(stage, since, now):
            silent[stage] = since
    if silent:
        oldest = min(silent.values())
        yield (fault if now - oldest > _SURELY_STOPPED else advice)(
            f"cron has not run {', '.join(silent)} on time, starting {ago(oldest, now)}",
            "unless this machine was asleep, start cron's service, or use `total-recall run`",
        )
