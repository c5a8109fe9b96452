import click

from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.report import Report
from total_recall.interfaces.cli.command import Group, Purpose, command
from total_recall.store.admission.review import check, edit, verify
from total_recall.store.vault.views import list_nodes, show_node


@command("vault", Purpose.MEMORY)
@click.option("--category", metavar="NAME", default="", help="Only this category.")
@click.option("--tag", metavar="TAG", default="", help="Only with this tag.")
@click.option("--all", "with_retired", is_flag=True, help="Also superseded and deprecated nodes.")
def _list(workspace: Workspace, category: str, tag: str, with_retired: bool) -> Report:
    """List the nodes, by category."""
    return list_nodes(workspace, category=category, tag=tag, with_retired=with_retired)


@command("vault", Purpose.MEMORY)
@click.argument("id")
def _show(workspace: Workspace, id: str) -> Report:
    """Print a node, where it came from and its earlier versions."""
    return show_node(workspace, id)


@command("vault", Purpose.MEMORY, writes=True)
@click.argument("id")
def _edit(workspace: Workspace, id: str) -> Report:
    """Open a node in $VISUAL or $EDITOR, and check it afterwards."""
    return edit(workspace, id)


@command("vault", Purpose.MEMORY, writes=True)
@click.argument("id")
def _verify(workspace: Workspace, id: str) -> Report:
    """Approve a node that you did not write yourself.

    It then counts as much as your own words, and may reach your agents' instruction files.
    """
    return verify(workspace, id)


@command("vault", Purpose.MEMORY)
def _check(workspace: Workspace) -> Report:
    """Find broken files and nodes that contradict each other.

    It exits 1 if it finds any, and changes no node.
    """
    return check(workspace)


main = Group(
    "vault",
    Purpose.MEMORY,
    help="List, show, edit, verify and check the nodes of the vault.",
    commands={"list": _list, "show": _show, "edit": _edit, "verify": _verify, "check": _check},
)
