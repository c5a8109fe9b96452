"""The commands that set up, check and keep running. What is slow to load is imported on use."""

import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import click

from total_recall.agents.changes import report
from total_recall.agents.hosts import REMOTES, WIRINGS, installed
from total_recall.agents.parts import Brain, parse_brain
from total_recall.core.errors import BadUsage
from total_recall.core.workspace.home import Report, Workspace, create, open_workspace
from total_recall.interfaces.cli.command import (
    GivenPath,
    Purpose,
    command,
    finish,
    is_dry_run,
    wants_json,
)
from total_recall.ops.connect import SHARED_WITH_ALL, connect, connect_remotely, disconnect
from total_recall.ops.following import follow_commits
from total_recall.ops.schedule.install import SCHEDULERS, install, remove, show

_NEXT = """
Next, `total-recall setup` connects your agents, reads their history and installs the schedule."""

_HOSTS = ", ".join(WIRINGS)
_HOST = click.Choice(list(WIRINGS), case_sensitive=False)


@command("setup", Purpose.SETUP, writes=True, needs_workspace=False)
@click.option("--yes", is_flag=True, help="Ask nothing: leave out no project, and name no model.")
@click.option("--undo", is_flag=True, help="Take everything out again, except the memory.")
def setup_command(root: Path, yes: bool, undo: bool) -> Report:
    """Connect your agents, read their history and install the schedule.

    It shows its plan first, and offers a model, an alert channel, a calendar and a mailbox. It can
    be run again at any time.
    """
    from total_recall.interfaces.cli.wizard import Wizard
    from total_recall.ops.setup import undo_setup

    if undo:
        workspace = open_workspace(root, name="setup", dry_run=is_dry_run())
        finish(undo_setup(workspace), workspace)
    wizard = Wizard(root, asks=not yes, is_quiet=wants_json())
    return wizard.plan() if is_dry_run() or (wants_json() and not yes) else wizard.run()


@command("init", Purpose.SETUP, writes=True, needs_workspace=False)
def init_command(root: Path) -> Report:
    """Create a workspace. Files that exist are left as they are."""
    workspace = Workspace(root, name="init", dry_run=is_dry_run())
    created = create(workspace)
    text = f"Workspace: {root}\nSettings:  {workspace.settings_file}"
    text += "" if is_dry_run() else f"\n{_NEXT}"
    finish(Report(text, {"workspace": str(root), "created": created}), workspace)


@command("connect", Purpose.SETUP, writes=True, needs_workspace=False)
@click.argument("hosts", metavar="[HOST]...", nargs=-1, type=_HOST)
@click.option("--yes", is_flag=True, help="Connect every installed agent without asking.")
@click.option("--brain", metavar="URL", help="Take the MCP tools from `serve` at this address.")
@click.option(
    "--token", metavar="T", help="Its token; - reads stdin. Default: the agent's $TR_PAT."
)
def connect_command(
    root: Path, hosts: tuple[str, ...], yes: bool, brain: str | None, token: str | None
) -> Report:
    """Give agents their hooks, MCP server, skill and rules.

    HOST is aider, antigravity, claude-code, codex, copilot, cursor, devin, gemini, obsidian,
    openclaw, opencode, pi, qwen, vscode or windsurf. Without one, this finds the installed agents
    and shows its plan. If there is no workspace yet, it creates one.
    """
    workspace = Workspace(root, name="connect", dry_run=is_dry_run())
    workspace.warn_of_settings()
    if brain is not None:
        if not hosts or not REMOTES.keys() >= set(hosts):
            raise BadUsage(f"with --brain, name one or more of {', '.join(REMOTES)}")
        secret = sys.stdin.readline(2**16) if token == "-" else token or ""
        outcome = _go_ahead(workspace, hosts, parse_brain(brain, secret))
    elif token is not None:
        raise BadUsage("--token is for a server; give its address with --brain")
    else:
        outcome = _offer(workspace, hosts, yes=yes)
    if root.is_dir():
        follow_commits(workspace, prepares=True)  # so that the first session need not wait
    finish(outcome, workspace)


def _offer(workspace: Workspace, hosts: Sequence[str], *, yes: bool) -> Report:
    chosen = hosts or installed(workspace)
    if not chosen:
        nothing = report([], {}, is_plan=False)
        return nothing._replace(text=f"Found no agent. Start yours once, or name it: {_HOSTS}.")
    if hosts or yes or workspace.dry_run:
        return _go_ahead(workspace, chosen)
    plan = connect(Workspace(workspace.root, name="connect", dry_run=True), chosen)
    if not plan.data["pending"]:
        return plan
    if wants_json() or not (sys.stdin.isatty() and sys.stderr.isatty()):
        return plan._replace(text=f"{plan.text}\n\nNothing was changed. To go ahead, add --yes.")
    if click.confirm(f"{plan.text}\n\nGo ahead?", err=True):
        return _go_ahead(workspace, chosen)
    return plan._replace(text="Nothing was changed.")


def _go_ahead(workspace: Workspace, hosts: Sequence[str], brain: Brain | None = None) -> Report:
    is_new = not workspace.root.is_dir()
    if is_new:
        create(workspace)
    done = connect_remotely(workspace, hosts, brain) if brain else connect(workspace, hosts)
    opening = f"New workspace: {workspace.root}\n{SHARED_WITH_ALL}\n\n" if is_new else ""
    return done._replace(text=opening + done.text)


@command("disconnect", Purpose.SETUP, writes=True)
@click.argument("hosts", metavar="HOST...", nargs=-1, required=True, type=_HOST)
@click.option("--yes", is_flag=True, expose_value=False, help="Accepted; nothing is asked anyway.")
def disconnect_command(workspace: Workspace, hosts: tuple[str, ...]) -> Report:
    """Take out of agents' settings what `connect` put in.

    What is remembered stays, and `observer` goes on reading their transcripts.
    """
    return disconnect(workspace, list(dict.fromkeys(hosts)))


@command("demo", Purpose.SETUP, needs_workspace=False)
@click.option("--serve", is_flag=True, help="Then show that week in the dashboard, until Ctrl-C.")
def demo_command(root: Path, serve: bool) -> Report:
    """Take a tour: the real stages over an invented week.

    It runs in a scratch folder, and reads and changes nothing of yours.
    """
    from total_recall.interfaces.demo import tour

    if serve and wants_json():
        raise click.UsageError("--serve prints a link for a person; leave out --json")
    return tour((lambda _: None) if wants_json() else click.echo, serve=serve)


@command("doctor", Purpose.SETUP, needs_workspace=False)
@click.option("--test-alert", is_flag=True, help="Also send a test alert to every channel.")
def doctor_command(root: Path, test_alert: bool) -> Report:
    """Find faults, and name the fix for each.

    Exits 1 if there is a fault. Advice does not count, and no model is called. Each connected
    agent's hook is run, except in a dry run.
    """
    from total_recall.ops.doctor.doctor import examine

    return examine(root, test_alert=test_alert, dry_run=is_dry_run())


@command("status", Purpose.SETUP)
def status_command(workspace: Workspace) -> Report:
    """Show each stage's backlog, last success, last error and spend."""
    from total_recall.ops.doctor.status import status

    return status(workspace)


@command("usage", Purpose.SETUP)
@click.option(
    "--days",
    type=click.IntRange(1, 3660),
    default=7,
    show_default=True,
    metavar="N",
    help="The period, which ends with today.",
)
def usage_command(workspace: Workspace, days: int) -> Report:
    """Show what models cost: Total Recall's calls, and your agents' own."""
    from total_recall.ops.usage import report_usage

    return report_usage(workspace, days)


@command("schedule", Purpose.SCHEDULE, writes=True, needs_workspace=False)
@click.argument("action", required=False, type=click.Choice(["install", "remove"]))
@click.option(
    "--with",
    "scheduler",
    type=click.Choice([one.name for one in SCHEDULERS]),
    help="Default: the first of these that is running.",
)
def schedule_command(root: Path, action: str | None, scheduler: str | None) -> Report:
    """Print the schedule, or install or remove it.

    It runs `tick` every three minutes. The other lines of your crontab stay as they are.
    """
    if action == "remove":
        return remove(root, dry_run=is_dry_run())
    # Printing is always a dry run, so that it logs nothing.
    workspace = open_workspace(root, name="schedule", dry_run=is_dry_run() or not action)
    workspace.warn_of_settings()
    return install(workspace, scheduler) if action else show(workspace, scheduler)


@command("tick", Purpose.SCHEDULE, writes=True, needs_workspace=False)
def tick_command(root: Path) -> Report:
    """Start the stages that are due and have work, then exit."""
    from total_recall.ops.schedule.tick import tick

    return tick(root, dry_run=is_dry_run())


@command("run", Purpose.SCHEDULE, writes=True)
@click.option("--once", is_flag=True, help="Run every stage in order, then exit.")
def run_command(workspace: Workspace, once: bool) -> Report:
    """Run the stages on their schedule, without a scheduler."""
    from total_recall.ops.schedule.runner import run_once, run_until_stopped

    # A dry run moves no cursor, so every pass after the first would repeat it and its cost.
    if once or workspace.dry_run:
        return run_once(workspace, None if wants_json() else click.echo)
    return run_until_stopped(workspace, partial(click.echo, err=True))


@command("watch", Purpose.SCHEDULE, writes=True)
@click.argument("paths", nargs=-1, type=GivenPath(path_type=Path))
def watch_command(workspace: Workspace, paths: tuple[Path, ...]) -> Report:
    """Run the observer soon after every new message.

    Follows every agent, also one that is installed later, or just the files and folders in PATHS.
    """
    from total_recall.ops.schedule.watcher import watch

    return watch(workspace, paths, partial(click.echo, err=True))
