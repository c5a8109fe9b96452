from pathlib import Path

import click

from total_recall.core.errors import BadUsage
from total_recall.core.workspace.home import Report, Workspace
from total_recall.interfaces.cli.command import Purpose, command
from total_recall.ops.sync.stage import NO_REMOTE, sync


@command("sync", Purpose.MEMORY, stage=True)
@click.option(
    "--remote",
    default="",
    metavar="URL",
    help=f"A private git repository for all your memory. Give it once; `{NO_REMOTE}` stops it.",
)
@click.option(
    "--missing",
    type=click.Choice(["restore", "delete"]),
    help="What to do with memory that has vanished here since the last sync.",
)
@click.option(
    "--project",
    metavar="DIR",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Read and write this repository's team file, and follow it from now on.",
)
@click.option("--share", multiple=True, metavar="ID", help="Put a node into the team file.")
@click.option("--withdraw", multiple=True, metavar="ID", help="Take a node out of it again.")
def main(
    workspace: Workspace,
    remote: str,
    missing: str | None,
    project: Path | None,
    share: tuple[str, ...],
    withdraw: tuple[str, ...],
) -> Report:
    """Exchange memory with your other machines, or a project's chosen nodes with your team."""
    if project is None:
        if share or withdraw:
            raise BadUsage("say whose team file is meant, with --project DIR")
        report = sync(workspace, remote.strip(), missing or "")
        if workspace.paths.moves in workspace.committed:  # a project was renamed elsewhere
            from total_recall.ops.moves import follow_moves

            follow_moves(workspace)
        return report
    if remote:
        raise BadUsage("--remote is for your machines and --project for your team; give one")
    from total_recall.ops.sync.team import sync_team

    return sync_team(workspace, project, share, withdraw)


if __name__ == "__main__":
    main()
