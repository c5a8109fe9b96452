import click

from total_recall.core.errors import BadUsage
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.report import Report
from total_recall.interfaces.cli.command import Purpose, command
from total_recall.store.admission.resolve import list_disputes, resolve


@command("resolve", Purpose.MEMORY, writes=True)
@click.option(
    "--keep",
    metavar="WINNER",
    multiple=True,
    help="This node wins; the other is deprecated. Name both nodes if both hold.",
)
@click.option(
    "--supersede",
    metavar="WINNER",
    help="This node wins; the other becomes its earlier version.",
)
def main(workspace: Workspace, keep: tuple[str, ...], supersede: str | None) -> Report:
    """List the conflicts between nodes, or settle one.

    With either option, the id that you give is the node that WINS. The other goes out of force, and
    its file stays.
    """
    if keep and supersede:
        raise BadUsage("give either --keep or --supersede, with the id of the node that wins")
    if supersede:
        return resolve(workspace, [supersede], supersede=True)
    return resolve(workspace, keep, supersede=False) if keep else list_disputes(workspace)
