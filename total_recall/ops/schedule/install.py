"""`schedule`: has one of the system's schedulers start `tick`, and no other."""

import sys
from datetime import datetime
from pathlib import Path

from total_recall.core.clock import parse_time, stamp
from total_recall.core.errors import Failure
from total_recall.core.workspace.home import Report, Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import read_json
from total_recall.ops.schedule.command import Site
from total_recall.ops.schedule.cron import Cron, is_of_shell_version, read_crontab
from total_recall.ops.schedule.environment import carried_variables, lost_variables
from total_recall.ops.schedule.services import Launchd, Service, Systemd

Scheduler = Cron | Service

# The best first. Unlike a user's timer, cron also runs while nobody is logged in.
SCHEDULERS: tuple[Scheduler, ...] = (Launchd(), Cron(), Systemd())


class NoScheduler(Failure):
    code = "no_cron"


def choose(name: str | None) -> Scheduler:
    present = [one for one in SCHEDULERS if name in (None, one.name) and one.is_present()]
    if not present:
        lacking = name or "cron, a systemd user session or launchd"
        raise NoScheduler(f"this machine lacks {lacking}; install cron, or use `total-recall run`")
    return next((one for one in present if one.is_running()), present[0])


def show(workspace: Workspace, name: str | None) -> Report:
    try:
        scheduler = choose(name)
    except NoScheduler:
        scheduler = next(one for one in SCHEDULERS if one.name == (name or Cron.name))
    lines = scheduler.render(_site(workspace))
    return Report("\n".join(lines), {"scheduler": scheduler.name, "lines": lines})


def install(workspace: Workspace, name: str | None = None) -> Report:
    workspace.recover()
    scheduler, site, root = choose(name), _site(workspace), workspace.root
    before = {one: one.lines(root) for one in SCHEDULERS}
    old, new = [line for lines in before.values() for line in lines], scheduler.render(site)
    for line in filter(is_of_shell_version, read_crontab()):
        workspace.warn(
            f"your crontab also runs the shell version ({line.strip()}); if that is for this "
            "workspace, delete the line with `crontab -e`, or work is done twice"
        )
    if not scheduler.is_running():
        workspace.warn("cron's service is not running; start it, or use `total-recall run`")
    data = {"scheduler": scheduler.name, "lines": new, "changed": new != old}
    if workspace.dry_run and new != old:
        return Report(_preview(old, new), data)
    if not workspace.dry_run:
        scheduler.install(site)  # even if it is unchanged: it may have been unloaded
        for other in (one for one, lines in before.items() if lines and one is not scheduler):
            other.remove(root)
        if new != old or not installed_at(workspace):
            plan = Plan()
            plan.write_json(_record_path(workspace), {"installed_at": stamp(workspace.now())})
            workspace.commit(plan)
    if new == old:
        return Report("The schedule is already installed.", data)
    text = f"Installed the schedule for {root} with {scheduler.name}."
    return Report(f"{text}\n`total-recall status` shows how it goes.", data)


def remove(root: Path, *, dry_run: bool) -> Report:
    """Takes a path, because the workspace may be broken or gone."""
    found = {one: lines for one in SCHEDULERS if (lines := one.lines(root))}
    old = [line for lines in found.values() for line in lines]
    data = {"lines": old, "changed": bool(old)}
    if not old:
        return Report(f"No schedule is installed for {root}.", data)
    if dry_run:
        return Report(_preview(old, []), data)
    for scheduler in found:
        scheduler.remove(root)
    return Report(f"Removed the schedule for {root}.", data)


def installed_at(workspace: Workspace) -> datetime | None:
    """From when the stages can be expected to have run."""
    return parse_time(read_json(_record_path(workspace)).get("installed_at"))


def _site(workspace: Workspace) -> Site:
    if lost := lost_variables(workspace):
        them = "it" if len(lost) == 1 else "them"
        workspace.warn(
            f"only this shell has {', '.join(lost)}, so the schedule will run without {them}; "
            f"add {them} to {workspace.paths.dotenv}"
        )
    return Site(sys.executable, workspace.root, workspace.paths.logs, carried_variables(workspace))


def _record_path(workspace: Workspace) -> Path:
    return workspace.paths.state / "schedule.json"


def _preview(before: list[str], after: list[str]) -> str:
    return "\n".join(
        [
            "Dry run: nothing was changed. The plan for your schedule:",
            *(f"- {line}" for line in before if line not in after),
            *(f"+ {line}" for line in after if line not in before),
        ]
    )
