import sys

import click

from total_recall.core.text.encoding import parse_text, read_stream, require_text
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.projects import project_folder
from total_recall.core.workspace.report import Report
from total_recall.interfaces.cli.command import FOLDER, Purpose, command
from total_recall.store.admission.remember import remember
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
def main(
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
        project="" if project is None else workspace.project_at(project_folder(project)),
        tags=tuple(tag for given in tags for tag in given.split(",")),
        front_matter={"source": {"type": "remember-cli"}},
    )
    return remember(workspace, candidate, force=force)
