import click

from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.report import Report
from total_recall.interfaces.cli.command import PATH, Group, Purpose, command


@command("projects", Purpose.MEMORY)
def _list(workspace: Workspace) -> Report:
    """Each project that has memory, with the folders in which it was seen."""
    from total_recall.ops.projects.commands import list_projects  # `--help` loads every command

    return list_projects(workspace)


@command("projects", Purpose.MEMORY, writes=True, prepares=True)
@click.argument("project", type=PATH)
@click.argument("into", type=PATH)
def _join(workspace: Workspace, project: str, into: str) -> Report:
    """Make PROJECT a part of INTO. Each is a folder, or a name that `projects list` shows."""
    from total_recall.ops.projects.commands import join_projects

    return join_projects(workspace, project, into)


@command("projects", Purpose.MEMORY, writes=True, prepares=True)
@click.argument("project", type=PATH)
def _split(workspace: Workspace, project: str) -> Report:
    """Part what was joined or renamed, or give one clone a memory of its own."""
    from total_recall.ops.projects.commands import split_project

    return split_project(workspace, project)


main = Group(
    "projects",
    Purpose.MEMORY,
    commands={"list": _list, "join": _join, "split": _split},
    help="List projects, and join or split them.",
)
