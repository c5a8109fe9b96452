import click

from total_recall.core.workspace.home import Report, Workspace
from total_recall.interfaces.cli.command import Purpose, command
from total_recall.memory.consolidate.stages import reflect


@command("reflector", Purpose.MEMORY, stage=True)
@click.option(
    "--force",
    "--retry",
    "force",
    is_flag=True,
    help="Go through every note now, even below the word threshold.",
)
def main(workspace: Workspace, force: bool) -> Report:
    """Merge, supersede and archive notes once observations.md has grown long."""
    return reflect(workspace, force=force, unattended=workspace.is_scheduled)


if __name__ == "__main__":
    main()
