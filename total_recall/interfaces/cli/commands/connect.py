import sys
from collections.abc import Sequence
from pathlib import Path

import click

from total_recall.agents.wiring.hosts import WIRINGS, installed
from total_recall.agents.wiring.outcome import report
from total_recall.agents.wiring.remote_mcp import Brain, parse_brain
from total_recall.core.errors import BadUsage
from total_recall.core.workspace.create import create
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.report import Report
from total_recall.interfaces.cli.command import Purpose, command, finish, is_dry_run, wants_json
from total_recall.ops.connect.commands import connect, connect_remotely
from total_recall.ops.upkeep.following import follow_commits

_HOSTS = ", ".join(WIRINGS)

_SHARED_WITH_ALL = (
    "What you say of how you work or live, your health too, is told to every connected agent, and "
    "so reaches its provider. Put what must not between <private> and </private>."
)


@command("connect", Purpose.SETUP, writes=True, needs_workspace=False)
@click.argument(
    "hosts", metavar="[HOST]...", nargs=-1, type=click.Choice(list(WIRINGS), case_sensitive=False)
)
@click.option("--yes", is_flag=True, help="Connect every installed agent without asking.")
@click.option("--brain", metavar="URL", help="Take the MCP tools from `serve` at this address.")
@click.option(
    "--token", metavar="T", help="Its token; - reads stdin. Default: the agent's $TR_PAT."
)
def main(
    root: Path, hosts: tuple[str, ...], yes: bool, brain: str | None, token: str | None
) -> Report:
    """Give agents their hooks, MCP server, skill and rules.

    HOST is openclaw, claude-code, codex, gemini, cursor, vscode, windsurf, aider, antigravity or
    obsidian. Without one, this finds the installed agents and shows its plan. If there is no
    workspace yet, it creates one.
    """
    workspace = Workspace(root, name="connect", dry_run=is_dry_run())
    workspace.warn_of_settings()
    if brain is not None:
        secret = sys.stdin.readline(2**16) if token == "-" else token or ""
        outcome = _go_ahead(workspace, hosts, parse_brain(brain, secret, hosts))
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
    opening = f"New workspace: {workspace.root}\n{_SHARED_WITH_ALL}\n\n" if is_new else ""
    return done._replace(text=opening + done.text)
