"""`schedule`: prints, installs and removes a workspace's cron lines."""

import sys
from datetime import datetime, timedelta
from pathlib import Path

from total_recall.core.clock import parse_time, stamp
from total_recall.core.text.display import counted
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import read_json
from total_recall.core.workspace.report import Report
from total_recall.ops.schedule.crontab import read_crontab, with_block, write_crontab
from total_recall.ops.schedule.environment import carried_variables, lost_variables
from total_recall.ops.schedule.lines import Site, belongs_to, is_of_shell_version, render_block
from total_recall.ops.schedule.table import jobs_for


def show(workspace: Workspace) -> Report:
    block = _block(workspace)
    return Report("\n".join(block), {"lines": block})


def install(workspace: Workspace) -> Report:
    block, before = _block(workspace), read_crontab()
    after = with_block(before, workspace.root, block)
    for line in filter(is_of_shell_version, before):
        workspace.warn(
            f"your crontab also runs the shell version ({line.strip()}); if that is for this "
            "workspace, delete the line with `crontab -e`, or work is done twice"
        )
    data = {"lines": block, "changed": after != before}
    if after == before and (workspace.dry_run or installed_at(workspace)):
        return Report("The schedule is already installed.", data)
    if workspace.dry_run:
        return Report(_preview(before, after), data)
    write_crontab(after)
    plan = Plan()
    plan.write_json(_record_path(workspace), {"installed_at": stamp(workspace.now())})
    workspace.commit(plan)
    jobs = counted(len(jobs_for(workspace.settings)), "cron job")
    return Report(
        f"Installed {jobs} for {workspace.root}.\n`total-recall status` shows how they go.",
        data,
    )


def remove(root: Path, *, dry_run: bool) -> Report:
    """Takes a path, because the workspace may be broken or gone."""
    before = read_crontab()
    after = with_block(before, root, [])
    data = {
        "lines": [line for line in before if belongs_to(root, line)],
        "changed": after != before,
    }
    if after == before:
        return Report(f"No schedule is installed for {root}.", data)
    if dry_run:
        return Report(_preview(before, after), data)
    write_crontab(after)
    return Report(f"Removed the schedule for {root}.", data)


def installed_at(workspace: Workspace) -> datetime | None:
    """From when cron can be expected to have run the stages."""
    return parse_time(read_json(_record_path(workspace)).get("installed_at"))


def _block(workspace: Workspace) -> list[str]:
    if lost := lost_variables(workspace):
        them = "it" if len(lost) == 1 else "them"
        workspace.warn(
            f"only this shell has {', '.join(lost)}, so cron will run without {them}; "
            f"add {them} to {workspace.paths.dotenv}"
        )
    variables = carried_variables(workspace)
    site = Site(sys.executable, workspace.root, workspace.paths.logs, variables, _shift(workspace))
    return render_block(site, jobs_for(workspace.settings))


def _shift(workspace: Workspace) -> timedelta:
    """Cron keeps the system's time, whatever TZ and profile.timezone say."""
    from dateutil.tz import gettz

    now = workspace.now()
    system, user = (
        now.astimezone(zone).replace(tzinfo=None)
        for zone in (gettz("/etc/localtime") or now.tzinfo, workspace.zone)
    )
    return system - user


def _record_path(workspace: Workspace) -> Path:
    return workspace.paths.state / "schedule.json"


def _preview(before: list[str], after: list[str]) -> str:
    return "\n".join(
        [
            "Dry run: nothing was changed. The plan for your crontab:",
            *(f"- {line}" for line in before if line not in after),
            *(f"+ {line}" for line in after if line not in before),
        ]
    )
