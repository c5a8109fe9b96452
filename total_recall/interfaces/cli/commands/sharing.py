"""The commands that work on all of memory: forget, export, import and projects."""

import os
import sys
from pathlib import Path

import click

from total_recall.core.errors import BadUsage
from total_recall.core.workspace.home import Report, Workspace
from total_recall.interfaces.cli.command import FOLDER, PATH, Purpose, command, wants_json
from total_recall.interfaces.cli.commands import Family
from total_recall.ops.forget import forget
from total_recall.ops.sync.importing import import_file
from total_recall.sharing.exchange import export_as_list, export_to_file, export_to_stream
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
def forget_command(
    workspace: Workspace,
    ids: tuple[str, ...],
    query: str,
    session: str,
    project: str | None,
    reject: bool,
    yes: bool,
) -> Report:
    """Erase a memory from every file, with all that was made from it. There is no undo."""
    from total_recall.ops.projects import projects_within  # `--help` loads every command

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


@command("export", Purpose.MEMORY, writes=True)
@click.argument("file", required=False, type=click.Path(dir_okay=False, allow_dash=True))
def export_command(workspace: Workspace, file: str | None) -> Report:
    """Write all memory as JSONL, to a file or to stdout. Secrets and settings are left out."""
    if file and file != "-":
        return export_to_file(workspace, Path(os.path.expanduser(file)).absolute())
    if wants_json():
        return Report("", export_as_list(workspace))
    export_to_stream(workspace, sys.stdout.buffer)
    return Report("", None)


@command("import", Purpose.MEMORY, writes=True)
@click.argument("file", type=click.Path(exists=True, path_type=Path))
@click.option(
    "--project", metavar="DIR", type=FOLDER, help="The project that remem-mcp's captures belong to."
)
def import_command(workspace: Workspace, file: Path, project: str | None) -> Report:
    """Merge an export into this workspace. Nothing is deleted.

    FILE is from total-recall, remem-mcp, ChatGPT or Claude.ai, or is SpecStory's Markdown or a
    project that has some.
    """
    return import_file(
        workspace, file.absolute(), workspace.project_at(project) if project else None
    )


projects_command = Family("projects", Purpose.MEMORY, help="List projects, and join or split them.")


@projects_command.subcommand("list")
def _list(workspace: Workspace) -> Report:
    """Each project that has memory, with the folders in which it was seen."""
    from total_recall.ops.projects import list_projects  # `--help` loads every command

    return list_projects(workspace)


@projects_command.subcommand("join", writes=True, prepares=True)
@click.argument("project", type=PATH)
@click.argument("into", type=PATH)
def _join(workspace: Workspace, project: str, into: str) -> Report:
    """Make PROJECT a part of INTO. Each is a folder, or a name that `projects list` shows."""
    from total_recall.ops.projects import join_projects

    return join_projects(workspace, project, into)


@projects_command.subcommand("split", writes=True, prepares=True)
@click.argument("project", type=PATH)
def _split(workspace: Workspace, project: str) -> Report:
    """Part what was joined or renamed, or give one clone a memory of its own."""
    from total_recall.ops.projects import split_project

    return split_project(workspace, project)
