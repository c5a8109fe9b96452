import sys

import click

from total_recall.cli.command import Purpose, command, wants_json
from total_recall.connecting.connect import connect
from total_recall.connecting.hosts import WIRINGS, installed
from total_recall.connecting.outcome import report
from total_recall.workspace.home import Workspace
from total_recall.workspace.report import Report

_HOSTS = ", ".join(WIRINGS)


@command("connect", Purpose.SETUP, writes=True)
@click.argument(
    "hosts", metavar="[HOST]...", nargs=-1, type=click.Choice(list(WIRINGS), case_sensitive=False)
)
@click.option("--yes", is_flag=True, help="Connect every installed agent without asking.")
def main(workspace: Workspace, hosts: tuple[str, ...], yes: bool) -> Report:
    """Give agents their hooks, MCP server, skill and rules.

    HOST is openclaw, claude-code, codex, gemini, cursor, vscode, windsurf, aider, antigravity or
    obsidian. Without one, this finds the installed agents and shows its plan.
    """
    chosen = hosts or installed(workspace)
    if not chosen:
        nothing = report([], {}, is_plan=False)
        return nothing._replace(text=f"Found no agent. Start yours once, or name it: {_HOSTS}.")
    if hosts or yes or workspace.dry_run:
        return connect(workspace, chosen)
    plan = connect(Workspace(workspace.root, name="connect", dry_run=True), chosen)
    if not plan.data["pending"]:
        return plan
    if wants_json() or not (sys.stdin.isatty() and sys.stderr.isatty()):
        return plan._replace(text=f"{plan.text}\n\nNothing was changed. To go ahead, add --yes.")
    if click.confirm(f"{plan.text}\n\nGo ahead?", err=True):
        return connect(workspace, chosen)
    return plan._replace(text="Nothing was changed.")
