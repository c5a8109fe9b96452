"""The commands that store, correct and review."""

import sys

import click

from total_recall.core.errors import BadUsage
from total_recall.core.text.encoding import parse_text, read_stream, require_text
from total_recall.core.workspace.home import Report, Workspace
from total_recall.core.workspace.undo import undo
from total_recall.interfaces.cli.command import FOLDER, Purpose, command
from total_recall.interfaces.cli.commands import Family, project_or_global
from total_recall.ops import nodes
from total_recall.store.vault.node import CATEGORIES, Node


@command("remember", Purpose.MEMORY, writes=True)
@click.argument("text", nargs=-1, required=True, metavar="TEXT")
@click.option("--rule", is_flag=True, help="Make it an invariant, which every agent always gets.")
@click.option(
    "--project", metavar="DIR", type=FOLDER, help="Only for this project. Default: everywhere."
)
@click.option(
    "--category", metavar="NAME", help=f"{', '.join(CATEGORIES)}. Default: facts, or invariants."
)
@click.option("--tag", "tags", metavar="TAG", multiple=True, help="May be given more than once.")
@click.option("--immutable", is_flag=True, help="Not even a later rule replaces it unasked.")
@click.option("--force", is_flag=True, help="Store it although you rejected it with `forget`.")
def remember_command(
    workspace: Workspace,
    text: tuple[str, ...],
    rule: bool,
    project: str | None,
    category: str | None,
    tags: tuple[str, ...],
    immutable: bool,
    force: bool,
) -> Report:
    """Store a fact or a rule in the vault.

    If it plainly contradicts something that you said before, it replaces that. With - as TEXT, the
    text is read from stdin.
    """
    if text == ("-",):
        body = parse_text(read_stream(sys.stdin.buffer, "stdin"), "stdin")
    else:
        body = require_text(" ".join(text), "TEXT")
    candidate = Node(
        body=body,
        origin="user",
        category=category or ("invariants" if rule else "facts"),
        priority="absolute" if rule else "normal",
        importance=5 if rule else 3,
        immutable=immutable,
        project=project_or_global(workspace, project),
        tags=tuple(tag for given in tags for tag in given.split(",")),
        front_matter={"source": {"type": "remember-cli"}},
    )
    return nodes.remember(workspace, candidate, force=force)


vault_command = Family(
    "vault", Purpose.MEMORY, help="List, show, edit, verify and check the nodes of the vault."
)


@vault_command.subcommand("list")
@click.option("--category", metavar="NAME", default="", help="Only this category.")
@click.option("--tag", metavar="TAG", default="", help="Only with this tag.")
@click.option("--all", "with_retired", is_flag=True, help="Also superseded and deprecated nodes.")
def _list(workspace: Workspace, category: str, tag: str, with_retired: bool) -> Report:
    """List the nodes, by category."""
    return nodes.list_nodes(workspace, category=category, tag=tag, with_retired=with_retired)


@vault_command.subcommand("show")
@click.argument("id")
def _show(workspace: Workspace, id: str) -> Report:
    """Print a node, where it came from and its earlier versions."""
    return nodes.show_node(workspace, id)


@vault_command.subcommand("edit", writes=True)
@click.argument("id")
def _edit(workspace: Workspace, id: str) -> Report:
    """Open a node in $VISUAL or $EDITOR, and check it afterwards."""
    return nodes.open_in_editor(workspace, id)


@vault_command.subcommand("verify", writes=True)
@click.argument("id")
def _verify(workspace: Workspace, id: str) -> Report:
    """Approve a node that you did not write yourself.

    It then counts as much as your own words, and may reach your agents' instruction files.
    """
    return nodes.verify_node(workspace, id)


@vault_command.subcommand("check")
def _check(workspace: Workspace) -> Report:
    """Find broken files and nodes that contradict each other.

    It exits 1 if it finds any, and changes no node.
    """
    return nodes.check_vault(workspace)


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
def resolve_command(workspace: Workspace, keep: tuple[str, ...], supersede: str | None) -> Report:
    """List the conflicts between nodes, or settle one.

    With either option, the id that you give is the node that WINS. The other goes out of force, and
    its file stays.
    """
    from total_recall.ops.review import list_disputes, resolve

    if keep and supersede:
        raise BadUsage("give either --keep or --supersede, with the id of the node that wins")
    if supersede:
        return resolve(workspace, [supersede], supersede=True)
    return resolve(workspace, keep, supersede=False) if keep else list_disputes(workspace)


@command("review", Purpose.MEMORY, writes=True)
@click.argument("action", type=click.Choice(["list", "approve", "reject"]), default="list")
@click.argument("ids", metavar="[ID]...", nargs=-1)
def review_command(workspace: Workspace, action: str, ids: tuple[str, ...]) -> Report:
    """List what `dream` and `research` propose for the vault, and approve or reject it."""
    from total_recall.ops import review

    if action == "list":
        if ids:
            raise click.UsageError("`review list` takes no id; it shows every proposal in full")
        return review.list_proposals(workspace)
    if not ids:
        raise click.UsageError(f"name the proposals to {action}; `total-recall review` lists them")
    return (review.approve if action == "approve" else review.reject)(workspace, ids)


@command("drop", Purpose.MEMORY, writes=True)
@click.argument("ids", nargs=-1, metavar="[ID]...")
@click.option("--restore", is_flag=True, help="Bring them back, or any note from the archive.")
@click.option("--list", "lists", is_flag=True, help="Show what can be brought back.")
def drop_command(workspace: Workspace, ids: tuple[str, ...], restore: bool, lists: bool) -> Report:
    """Stop telling agents a note, proposal or node. Its conversation stays; it can come back."""
    from total_recall.ops.notes import drop_items, list_dropped, restore_dropped

    if lists == bool(ids):
        raise BadUsage("give ids, as `recall` and `review` show them, or else --list")
    if lists:
        return list_dropped(workspace)
    return (restore_dropped if restore else drop_items)(workspace, ids)


@command("undo", Purpose.MEMORY, writes=True)
def undo_command(workspace: Workspace) -> Report:
    """Reverse the latest consolidation, and keep what was written since."""
    return undo(workspace)


@command("errors", Purpose.RECALL, writes=True)
def errors_command(workspace: Workspace) -> Report:
    """Show the errors that your agents meet, and the fixes that worked."""
    from total_recall.memory.lessons import report_errors
    from total_recall.memory.observer.observe import learn_from_commands

    learn_from_commands(workspace)
    return report_errors(workspace)
