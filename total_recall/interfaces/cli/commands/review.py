import click

from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.report import Report
from total_recall.interfaces.cli.command import Purpose, command


@command("review", Purpose.MEMORY, writes=True)
@click.argument("action", type=click.Choice(["list", "approve", "reject"]), default="list")
@click.argument("ids", metavar="[ID]...", nargs=-1)
def main(workspace: Workspace, action: str, ids: tuple[str, ...]) -> Report:
    """List what `dream` and `research` propose for the vault, and approve or reject it."""
    from total_recall.ops import review

    if action == "list":
        if ids:
            raise click.UsageError("`review list` takes no id; it shows every proposal in full")
        return review.list_proposals(workspace)
    if not ids:
        raise click.UsageError(f"name the proposals to {action}; `total-recall review` lists them")
    return (review.approve if action == "approve" else review.reject)(workspace, ids)
