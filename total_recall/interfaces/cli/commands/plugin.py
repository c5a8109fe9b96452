from pathlib import Path

import click

from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.report import Report
from total_recall.extensions.plugins import installing, inventory
from total_recall.interfaces.cli.command import PATH, GivenPath, Group, Purpose, command

_deploy = click.option(
    "--project",
    metavar="DIR",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Deploy into this project, not into the workspace.",
)
# Its folder may be gone by now.
_deployed = click.option(
    "--project",
    metavar="DIR",
    type=GivenPath(path_type=Path),
    help="The one that is deployed into this project.",
)


@command("plugin", Purpose.EXTEND)
@click.argument("source", type=PATH)
@_deploy
def _plan(workspace: Workspace, source: str, project: Path | None) -> Report:
    """Show what a plugin would write and be granted, and the plan's hash.

    SOURCE is a folder or a git URL, which may end in #BRANCH, #TAG or #COMMIT. This changes no
    file and runs none of the plugin's code. It exits 1 if there are conflicts.
    """
    return installing.install(workspace, source, project, None)


@command("plugin", Purpose.EXTEND, writes=True)
@click.argument("source", type=PATH)
@click.option("--hash", metavar="SHA256", required=True, help="As `plugin plan` printed it.")
@_deploy
def _apply(workspace: Workspace, source: str, hash: str, project: Path | None) -> Report:
    """Install a plugin, unless anything has changed since its plan.

    A plugin's code runs with your rights, and is not sandboxed.
    """
    return installing.install(workspace, source, project, hash)


@command("plugin", Purpose.EXTEND)
@click.argument("name", required=False)
@_deployed
def _verify(workspace: Workspace, name: str | None, project: Path | None) -> Report:
    """Check that plugins' files are as shipped, and their nodes valid SSSS.

    It exits 1 if it finds a difference.
    """
    return inventory.verify(workspace, name, project)


@command("plugin", Purpose.EXTEND, writes=True)
@click.argument("name")
@click.option("--hash", metavar="SHA256", help="Apply the plan that has this hash.")
@click.option("--source", metavar="SOURCE", help="Default: where it came from.")
@_deployed
def _upgrade(
    workspace: Workspace, name: str, hash: str | None, source: str | None, project: Path | None
) -> Report:
    """Show the plan for an upgrade, or with --hash apply it. Your edits are kept."""
    return installing.upgrade(workspace, name, source, project, hash)


@command("plugin", Purpose.EXTEND, writes=True)
@click.argument("name")
@_deployed
def _remove(workspace: Workspace, name: str, project: Path | None) -> Report:
    """Remove a plugin, but for the files and nodes that you edited."""
    return installing.remove(workspace, name, project)


@command("plugin", Purpose.EXTEND)
def _list(workspace: Workspace) -> Report:
    """List the installed plugins."""
    return inventory.list_plugins(workspace)


main = Group(
    "plugin",
    Purpose.EXTEND,
    help="Install commands, connectors, nodes and skills from a folder or a git URL.",
    commands={
        "plan": _plan,
        "apply": _apply,
        "verify": _verify,
        "upgrade": _upgrade,
        "remove": _remove,
        "list": _list,
    },
)
