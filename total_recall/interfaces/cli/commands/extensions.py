"""The user's own commands, plugins and decisions."""

import functools
import os
import stat
import sys
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any, BinaryIO

import click

from total_recall.core import limits
from total_recall.core.errors import BadUsage
from total_recall.core.text.encoding import NotText, decode, parse_text
from total_recall.core.workspace.home import Report, Workspace
from total_recall.core.workspace.projects import project_folder
from total_recall.extensions import commands
from total_recall.extensions.decisions import decide, pose
from total_recall.extensions.detached import list_runs, show_run
from total_recall.extensions.plugins import installing
from total_recall.interfaces.cli.command import (
    FOLDER,
    PATH,
    Command,
    GivenPath,
    Group,
    Purpose,
    command,
)
from total_recall.interfaces.cli.commands import Family, project_or_global
from total_recall.interfaces.cli.verb import VerbCommand, confirm, run_options
from total_recall.store.commands import scopes
from total_recall.store.commands.catalogue import current_folder
from total_recall.store.commands.scopes import Scope
from total_recall.store.commands.script import RISKS, with_header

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

_MAX_BYTES = 4 * limits.DECISION_CHARACTERS


def _scoped(function: Callable[..., Report]) -> Callable[..., Report]:
    """Passes the scope that the options name, or else all that hold here, nearest first."""

    @click.option("--project", metavar="DIR", type=FOLDER, help="The project's, in its repository.")
    @click.option("--group", metavar="GROUP", help="That of a group of projects.")
    @click.option("--machine", is_flag=True, help="The whole machine's.")
    @functools.wraps(function)
    def scoped(
        workspace: Workspace, project: str | None, group: str | None, machine: bool, **options: Any
    ) -> Report:
        if (project is not None) + (group is not None) + machine > 1:
            raise BadUsage("give only one of --project, --group and --machine")
        if project is not None:
            chosen = [scopes.project_scope(Path(project_folder(project)))]
        elif group is not None:
            chosen = [scopes.group_scope(workspace, group)]
            if not chosen[0].folder.is_dir():
                making = f"total-recall command group {group} DIR..."
                raise BadUsage(f"there is no group {group}; make it with `{making}`")
        else:
            chosen = scopes.scopes_at(workspace, None if machine else current_folder())
        return function(workspace, chosen, **options)

    return scoped


command_command = Family(
    "command", Purpose.EXTEND, help="Turn your scripts into commands, and look after them."
)


@command_command.subcommand("create", writes=True)
@_scoped
@click.argument("name")
@click.argument("file", type=click.File("rb"), default="-")
@click.option("--description", default="", metavar="TEXT", help="Its help.")
@click.option(
    "--risk", type=click.Choice(list(RISKS), case_sensitive=False), help="What it can do."
)
@click.option("--env", multiple=True, metavar="NAME", help="A variable of .env that it needs.")
def create(
    workspace: Workspace,
    chosen: list[Scope],
    name: str,
    file: IO[bytes],
    description: str,
    risk: str | None,
    env: tuple[str, ...],
) -> Report:
    """Turn a script, from FILE or stdin, into `total-recall NAME`.

    It is for the whole machine unless you name a project or a group. Its help and its risk are
    required: give them here, or in comments such as `# help: TEXT` and `# risk: none`.
    """
    scopes.checked_name(name)
    if file.isatty():
        click.echo("Type the script, from its #! line, and end with Ctrl-D.", err=True)
    # With room for UTF-16, so that whatever is cut off here is refused as too large.
    script = decode(file.read(4 * limits.SCRIPT_BYTES))[0]
    text = with_header(script, help=description, risk=risk or "", variables=env)
    return commands.create(workspace, chosen[-1], name, text)


class _Run(Group):
    def get_command(self, ctx: click.Context, cmd_name: str) -> Command:
        return VerbCommand(cmd_name)


run = _Run(
    "run",
    Purpose.EXTEND,
    help="Run your command NAME, even if a built-in one has its name.\n\n"
    "Arguments other than these options are the script's, and so is everything after `--`.",
    subcommand_metavar="NAME [ARGUMENTS]...",
)
run.params[:0] = run_options()
command_command.add_command(run)


@command_command.subcommand("list")
@click.option("--project", metavar="DIR", type=FOLDER, help="Default: the current folder.")
def list_(workspace: Workspace, project: str | None) -> Report:
    """Show the commands that hold here, with their scope and risk."""
    folder = Path(project_folder(project)) if project else current_folder()
    return commands.list_commands(workspace, folder)


@command_command.subcommand("show")
@_scoped
@click.argument("name")
@click.argument("version", type=int, required=False)
def show(workspace: Workspace, chosen: list[Scope], name: str, version: int | None) -> Report:
    """Print a command's script, or one of its versions."""
    return commands.show(workspace, chosen, name, version)


@command_command.subcommand("history")
@_scoped
@click.argument("name")
def history(workspace: Workspace, chosen: list[Scope], name: str) -> Report:
    """List a command's versions."""
    return commands.history(workspace, chosen, name)


@command_command.subcommand("rollback", writes=True)
@_scoped
@click.argument("name")
@click.argument("version", type=int, required=False)
def rollback(workspace: Workspace, chosen: list[Scope], name: str, version: int | None) -> Report:
    """Bring back VERSION, or the one before the current."""
    return commands.rollback(workspace, chosen, name, version)


@command_command.subcommand("trust", writes=True)
@_scoped
@click.argument("name")
@click.option("--yes", is_flag=True, help="Do not ask.")
def trust(workspace: Workspace, chosen: list[Scope], name: str, yes: bool) -> Report:
    """Read a command that came with a repository, and allow it to run."""

    def ask(description: str) -> None:
        if not yes:
            click.echo(f"{description}\n", file=sys.stderr)
            confirm("It will run with all your rights. Trust it?", f"{name} was not trusted")

    return commands.trust(workspace, chosen, name, ask)


@command_command.subcommand("remove", writes=True)
@_scoped
@click.argument("name")
def remove(workspace: Workspace, chosen: list[Scope], name: str) -> Report:
    """Delete a command. Its versions stay."""
    return commands.remove(workspace, chosen, name)


@command_command.subcommand("group", writes=True)
@click.argument("name", required=False)
@click.argument("folders", nargs=-1, metavar="[DIR]...", type=FOLDER)
@click.option("--remove", is_flag=True, help="Take the projects out of the group.")
def group(workspace: Workspace, name: str | None, folders: tuple[str, ...], remove: bool) -> Report:
    """Put projects into the group NAME, or list the groups."""
    if remove and not folders:
        raise BadUsage("say which projects to take out: command group NAME DIR... --remove")
    if name is None:
        return commands.list_groups(workspace)
    scope = scopes.group_scope(workspace, name)
    return commands.change_group(workspace, scope, folders, leave=remove)


@command_command.subcommand("report")
@click.argument("run", required=False)
@click.option("--wait", is_flag=True, help="Wait for its end, and exit 1 unless it succeeded.")
def report(workspace: Workspace, run: str | None, wait: bool) -> Report:
    """Show the report of a detached run, or list the runs."""
    if run is None and wait:
        raise BadUsage("say which run to wait for")
    return show_run(workspace, run, wait=wait) if run else list_runs(workspace)


plugin_command = Family(
    "plugin",
    Purpose.EXTEND,
    help="Install commands, connectors, nodes and skills from a folder or a git URL.",
)


@plugin_command.subcommand("plan")
@click.argument("source", type=PATH)
@_deploy
def _plan(workspace: Workspace, source: str, project: Path | None) -> Report:
    """Show what a plugin would write and be granted, and the plan's hash.

    SOURCE is a folder or a git URL, which may end in #BRANCH, #TAG or #COMMIT. This changes no
    file and runs none of the plugin's code. It exits 1 if there are conflicts.
    """
    return installing.install(workspace, source, project, None)


@plugin_command.subcommand("apply", writes=True)
@click.argument("source", type=PATH)
@click.option("--hash", metavar="SHA256", required=True, help="As `plugin plan` printed it.")
@_deploy
def _apply(workspace: Workspace, source: str, hash: str, project: Path | None) -> Report:
    """Install a plugin, unless anything has changed since its plan.

    A plugin's code runs with your rights, and is not sandboxed.
    """
    return installing.install(workspace, source, project, hash)


@plugin_command.subcommand("verify")
@click.argument("name", required=False)
@_deployed
def _verify(workspace: Workspace, name: str | None, project: Path | None) -> Report:
    """Check that plugins' files are as shipped, and their nodes valid SSSS.

    It exits 1 if it finds a difference.
    """
    return installing.verify(workspace, name, project)


@plugin_command.subcommand("upgrade", writes=True)
@click.argument("name")
@click.option("--hash", metavar="SHA256", help="Apply the plan that has this hash.")
@click.option("--source", metavar="SOURCE", help="Default: where it came from.")
@_deployed
def _upgrade(
    workspace: Workspace, name: str, hash: str | None, source: str | None, project: Path | None
) -> Report:
    """Show the plan for an upgrade, or with --hash apply it. Your edits are kept."""
    return installing.upgrade(workspace, name, source, project, hash)


@plugin_command.subcommand("remove", writes=True)
@click.argument("name")
@_deployed
def _remove_plugin(workspace: Workspace, name: str, project: Path | None) -> Report:
    """Remove a plugin, but for the files and nodes that you edited."""
    return installing.remove(workspace, name, project)


@plugin_command.subcommand("list")
def _list_plugins(workspace: Workspace) -> Report:
    """List the installed plugins."""
    return installing.list_plugins(workspace)


@command("decide", Purpose.EXTEND, writes=True)
@click.argument("words", metavar="QUESTION", nargs=-1, required=True)
@click.option("--choice", "choices", metavar="ANSWER", multiple=True, help="Give two or more.")
@click.option("--scale", metavar="STEPS", help="From lowest to highest: 1..5, or low,medium,high.")
@click.option(
    "--fallback",
    metavar="ANSWER",
    required=True,
    help="The answer if the model is unsure, or there is none.",
)
@click.option(
    "--threshold", metavar="0..1", default=0.7, help="The least confidence. Default: 0.7."
)
@click.option(
    "--input", "file", metavar="FILE", type=click.File("rb"), help="What to judge; - is stdin."
)
@click.option(
    "--project", metavar="DIR", type=FOLDER, help="Record it in this project. Default: globally."
)
def decide_command(
    workspace: Workspace,
    words: tuple[str, ...],
    choices: tuple[str, ...],
    scale: str | None,
    fallback: str,
    threshold: float,
    file: BinaryIO | None,
    project: str | None,
) -> Report:
    """Have a model make a choice, say yes or no, or give a score.

    It prints only the answer, and records the decision as a node.
    """
    if not file and _is_piped():  # it is not read unasked: it may feed a loop around this command
        workspace.warn("stdin is not read; to have it judged, add `--input -`")
    question = pose(" ".join(words), choices, scale, fallback, threshold, _read_input(file))
    return decide(workspace, question, project_or_global(workspace, project))


def _is_piped() -> bool:
    try:
        return stat.S_ISFIFO(os.fstat(sys.stdin.fileno()).st_mode)
    except OSError:  # replaced by something that is no file
        return False


def _read_input(file: BinaryIO | None) -> str:
    data = file.read(_MAX_BYTES + 1) if file else b""
    if len(data) > _MAX_BYTES:
        raise BadUsage(
            f"--input has over {limits.DECISION_CHARACTERS:,} characters; give only what matters"
        )
    try:
        text = parse_text(data, "--input")
    except NotText as error:
        raise BadUsage(str(error)) from None
    if file and not text.strip():
        raise BadUsage("--input is empty, so there is nothing to judge")
    return text
