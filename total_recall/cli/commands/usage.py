import click

from total_recall.cli.command import Purpose, command
from total_recall.workspace.home import Workspace
from total_recall.workspace.report import Report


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
    from total_recall.spending.usage import usage

    return usage(workspace, days)
