import click

from total_recall.core.errors import BadUsage
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.report import Report
from total_recall.interfaces.cli.command import Purpose, command


@command("drop", Purpose.MEMORY, writes=True)
@click.argument("ids", nargs=-1, metavar="[ID]...")
@click.option("--restore", is_flag=True, help="Bring them back, or any note from the archive.")
@click.option("--list", "lists", is_flag=True, help="Show what can be brought back.")
def main(workspace: Workspace, ids: tuple[str, ...], restore: bool, lists: bool) -> Report:
    """Stop telling agents a note, proposal or node. Its conversation stays; it can come back."""
    from total_recall.ops import drop

    if lists == bool(ids):
        raise BadUsage("give ids, as `recall` and `review` show them, or else --list")
    if lists:
        return drop.list_dropped(workspace)
    return (drop.restore if restore else drop.drop)(workspace, ids)
