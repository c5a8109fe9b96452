import click

from total_recall.agents.wiring.hosts import WIRINGS
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.report import Report
from total_recall.interfaces.cli.command import Purpose, command
from total_recall.ops.connect.commands import disconnect


@command("disconnect", Purpose.SETUP, writes=True)
@click.argument(
    "hosts",
    metavar="HOST...",
    nargs=-1,
    required=True,
    type=click.Choice(list(WIRINGS), case_sensitive=False),
)
@click.option("--yes", is_flag=True, expose_value=False, help="Accepted; nothing is asked anyway.")
def main(workspace: Workspace, hosts: tuple[str, ...]) -> Report:
    """Take out of agents' settings what `connect` put in.

    What is remembered stays, and `observer` goes on reading their transcripts.
    """
    return disconnect(workspace, list(dict.fromkeys(hosts)))
