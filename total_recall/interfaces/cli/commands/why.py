import click

from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.report import Report
from total_recall.interfaces.cli.command import Purpose, command
from total_recall.store.search.provenance import explain_memory


@command("why", Purpose.RECALL)
@click.argument("id")
@click.option(
    "--turns",
    metavar="N",
    type=click.IntRange(0, 100),
    default=1,
    help="Show so many turns before and after each message. Default: 1.",
)
def main(workspace: Workspace, id: str, turns: int) -> Report:
    """Show the messages and events behind a memory."""
    return explain_memory(workspace, id, turns)
