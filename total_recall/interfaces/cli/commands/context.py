"""The command that prints what a session is told."""

from pathlib import Path

import click

from total_recall.agents.hosts import AGENTS
from total_recall.context.session import build_context
from total_recall.core.workspace.home import Report, Workspace
from total_recall.core.workspace.projects import as_folder
from total_recall.interfaces.cli.command import Purpose, command
from total_recall.interfaces.cli.commands import POSITIVE, project_option


@command("context", Purpose.RECALL)
@project_option
@click.option("--budget", metavar="TOKENS", type=POSITIVE, help="Default: context.budget_tokens.")
@click.option(
    "--host",
    type=click.Choice(list(AGENTS), case_sensitive=False),
    help="Leave out the rules that this agent loads from its instruction files.",
)
def context_command(
    workspace: Workspace, project: str, budget: int | None, host: str | None
) -> Report:
    """Print what an agent should know at the start of a session."""
    folder = as_folder(project)
    tokens = budget or workspace.settings.context.budget_tokens
    report = build_context(
        workspace, workspace.project_of(folder), tokens, host=host or "", folder=Path(folder)
    )
    if not report.text:
        click.echo(f"Nothing is known that fits {tokens} tokens and holds in {folder}.", err=True)
    return report
