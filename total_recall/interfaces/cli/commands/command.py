import functools
import sys
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

import click

from total_recall.core.errors import BadUsage
from total_recall.core.text.encoding import decode
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.projects import project_folder
from total_recall.core.workspace.report import Report
from total_recall.extensions.commands import manage, reports
from total_recall.interfaces.cli.command import FOLDER, Command, Group, Purpose, command
from total_recall.interfaces.cli.verb import VerbCommand, confirm, run_options
from total_recall.store.commands import scopes
from total_recall.store.commands.catalogue import current_folder
from total_recall.store.commands.scopes import Scope
from total_recall.store.commands.script import RISKS, with_header
from total_recall.store.commands.store import MAX_BYTES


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


@command("command", Purpose.EXTEND, writes=True)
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
    script = decode(file.read(4 * MAX_BYTES))[0]
    text = with_header(script, help=description, risk=risk or "", variables=env)
    return manage.create(workspace, chosen[-1], name, text)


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


@command("command", Purpose.EXTEND)
@click.option("--project", metavar="DIR", type=FOLDER, help="Default: the current folder.")
def list_(workspace: Workspace, project: str | None) -> Report:
    """Show the commands that hold here, with their scope and risk."""
    folder = Path(project_folder(project)) if project else current_folder()
    return manage.list_commands(workspace, folder)


@command("command", Purpose.EXTEND)
@_scoped
@click.argument("name")
@click.argument("version", type=int, required=False)
def show(workspace: Workspace, chosen: list[Scope], name: str, version: int | None) -> Report:
    """Print a command's script, or one of its versions."""
    return manage.show(workspace, chosen, name, version)


@command("command", Purpose.EXTEND)
@_scoped
@click.argument("name")
def history(workspace: Workspace, chosen: list[Scope], name: str) -> Report:
    """List a command's versions."""
    return manage.history(workspace, chosen, name)


@command("command", Purpose.EXTEND, writes=True)
@_scoped
@click.argument("name")
@click.argument("version", type=int, required=False)
def rollback(workspace: Workspace, chosen: list[Scope], name: str, version: int | None) -> Report:
    """Bring back VERSION, or the one before the current."""
    return manage.rollback(workspace, chosen, name, version)


@command("command", Purpose.EXTEND, writes=True)
@_scoped
@click.argument("name")
@click.option("--yes", is_flag=True, help="Do not ask.")
def trust(workspace: Workspace, chosen: list[Scope], name: str, yes: bool) -> Report:
    """Read a command that came with a repository, and allow it to run."""

    def ask(description: str) -> None:
        if not yes:
            click.echo(f"{description}\n", file=sys.stderr)
            confirm("It will run with all your rights. Trust it?", f"{name} was not trusted")

    return manage.trust(workspace, chosen, name, ask)


@command("command", Purpose.EXTEND, writes=True)
@_scoped
@click.argument("name")
def remove(workspace: Workspace, chosen: list[Scope], name: str) -> Report:
    """Delete a command. Its versions stay."""
    return manage.remove(workspace, chosen, name)


@command("command", Purpose.EXTEND, writes=True)
@click.argument("name", required=False)
@click.argument("folders", nargs=-1, metavar="[DIR]...", type=FOLDER)
@click.option("--remove", is_flag=True, help="Take the projects out of the group.")
def group(workspace: Workspace, name: str | None, folders: tuple[str, ...], remove: bool) -> Report:
    """Put projects into the group NAME, or list the groups."""
    if remove and not folders:
        raise BadUsage("say which projects to take out: command group NAME DIR... --remove")
    if name is None:
        return manage.list_groups(workspace)
    return manage.change_group(
        workspace, scopes.group_scope(workspace, name), folders, leave=remove
    )


@command("command", Purpose.EXTEND)
@click.argument("run", required=False)
@click.option("--wait", is_flag=True, help="Wait for its end, and exit 1 unless it succeeded.")
def report(workspace: Workspace, run: str | None, wait: bool) -> Report:
    """Show the report of a detached run, or list the runs."""
    if run is None and wait:
        raise BadUsage("say which run to wait for")
    return reports.show_run(workspace, run, wait=wait) if run else reports.list_runs(workspace)


main = Group(
    "command",
    Purpose.EXTEND,
    help="Turn your scripts into commands, and look after them.",
    commands={
        "create": create,
        "run": run,
        "list": list_,
        "show": show,
        "history": history,
        "rollback": rollback,
        "trust": trust,
        "remove": remove,
        "group": group,
        "report": report,
    },
)
