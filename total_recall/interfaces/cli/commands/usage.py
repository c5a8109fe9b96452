import click

from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.report import Report
from total_recall.interfaces.cli.command import Purpose, command


@command("usage", Purpose.SETUP)
@click.option(
    "--days",
    type=click.IntRange(1, 3660),
    default=7,
    show_default=True,
    metavar="N",
    help="The period, which ends with today.",
)
def main(workspace: Workspace, days: int) -> Report:
    """Show what models cost: Total Recall's calls, and your agents' own."""
    from total_recall.ops.usage.usage import usage

    return usage(workspace, days)
