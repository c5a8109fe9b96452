import click

from total_recall.cli.command import Purpose, command
from total_recall.errors import BadUsage
from total_recall.workspace.home import Workspace
from total_recall.workspace.report import Report


@command("drop", Purpose.MEMORY, writes=True)
@click.argument("ids", nargs=-1, metavar="[ID]...")
@click.option("--restore", is_flag=True, help="Bring them back, or any note from the archive.")
@click.option("--list", "lists", is_flag=True, help="Show what can be brought back.")
def main(workspace: Workspace, ids: tuple[str, ...], restore: bool, lists: bool) -> Report:
    """Stop telling agents a note, proposal or node. Its conversation stays; it can come back."""
    from total_recall.dream import dropping  # `--help` loads every command

    if lists == bool(ids):
        raise BadUsage("give ids, as `recall` and `review` show them, or else --list")
    if lists:
        return dropping.list_dropped(workspace)
    return (dropping.restore if restore else dropping.drop)(workspace, ids)
