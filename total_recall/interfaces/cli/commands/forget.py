import sys

import click

from total_recall.core.errors import BadUsage
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.report import Report
from total_recall.interfaces.cli.command import FOLDER, Purpose, command, wants_json
from total_recall.ops.forget.command import forget
from total_recall.store.erase.reach import Request
from total_recall.store.vault.tombstones import BY_USER


@command("forget", Purpose.MEMORY, writes=True)
@click.argument("ids", nargs=-1, metavar="[ID]...")
@click.option(
    "--query", default="", metavar="WORDS", help="Each sentence that holds all of these words."
)
@click.option("--session", default="", metavar="ID", help="One conversation, as `why` names it.")
@click.option(
    "--project", metavar="DIR", type=FOLDER, help="All that belongs to the projects in it."
)
@click.option("--reject", is_flag=True, help="Also keep the same words out in future.")
@click.option("--yes", is_flag=True, help="Do not ask.")
def main(
    workspace: Workspace,
    ids: tuple[str, ...],
    query: str,
    session: str,
    project: str | None,
    reject: bool,
    yes: bool,
) -> Report:
    """Erase a memory from every file, with all that was made from it. There is no undo."""
    from total_recall.ops.projects.commands import projects_within  # `--help` loads every command

    projects = projects_within(workspace, project) if project else ()
    request = Request(ids, query.strip(), session, projects)
    if sum(map(bool, request)) != 1:
        raise BadUsage("say what to forget with one of: ids, --query, --session or --project")
    rejection = BY_USER if reject else None
    return forget(workspace, request, reject=rejection, confirm=None if yes else _ask)


def _ask(listing: str) -> None:
    click.echo(listing, err=True)
    if wants_json() or not sys.stdin.isatty():
        raise BadUsage("nothing was erased; add --yes to confirm")
    click.confirm("Erase it?", abort=True, err=True)
