from pathlib import Path

import click

from total_recall.agents.hosts import AGENTS
from total_recall.context.instructions.stage import check_rules, compile_rules, remove_rules
from total_recall.context.instructions.targets import Request
from total_recall.core.errors import BadUsage
from total_recall.core.workspace.home import Report, Workspace
from total_recall.core.workspace.projects import project_folder
from total_recall.interfaces.cli.command import FOLDER, Purpose, command


@command("compile", Purpose.MEMORY, writes=True)
@click.option(
    "--project", metavar="DIR", type=FOLDER, help="Update the instruction files that exist in DIR."
)
@click.option(
    "--agent",
    "agents",
    type=click.Choice(list(AGENTS), case_sensitive=False),
    multiple=True,
    help="Write this agent's global file, or with --project create its file in DIR.",
)
@click.option("--personal", is_flag=True, help="Put your global rules into projects' files too.")
@click.option("--no-personal", is_flag=True, help="Take your global rules out of projects' files.")
@click.option("--connect", is_flag=True, help="Keep these files current from now on.")
@click.option("--check", is_flag=True, help="Write nothing, and exit 1 if a file is out of date.")
@click.option("--remove", is_flag=True, help="Take the rules out again, and disconnect.")
def main(
    workspace: Workspace,
    project: str | None,
    agents: tuple[str, ...],
    personal: bool,
    no_personal: bool,
    connect: bool,
    check: bool,
    remove: bool,
) -> Report:
    """Write your rules into agents' instruction files and skills."""
    if connect + check + remove > 1:
        raise BadUsage("give only one of --connect, --check and --remove")
    if connect and not (project or agents):
        raise BadUsage("say what to connect, with --agent NAME or --project DIR")
    if personal and no_personal:
        raise BadUsage("give only one of --personal and --no-personal")
    if (personal or no_personal) and agents and not project:
        raise BadUsage("an agent's global file always has your global rules; add --project DIR")
    folder = Path(project_folder(project)).resolve() if project else None
    request = Request(folder, agents, "add" if personal else "omit" if no_personal else "keep")
    if remove:
        return remove_rules(workspace, request)
    if check:
        return check_rules(workspace, request)
    return compile_rules(workspace, request, connect=connect)


if __name__ == "__main__":
    main()
