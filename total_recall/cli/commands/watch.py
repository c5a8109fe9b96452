from functools import partial
from pathlib import Path

import click

from total_recall.cli.command import GivenPath, Purpose, command
from total_recall.workspace.home import Workspace
from total_recall.workspace.report import Report


@command("watch", Purpose.SCHEDULE, writes=True)
@click.argument("paths", nargs=-1, type=GivenPath(path_type=Path))
def main(workspace: Workspace, paths: tuple[Path, ...]) -> Report:
    """Run the observer soon after every new message.

    Follows every agent, also one that is installed later, or just the files and folders in PATHS.
    """
    from total_recall.scheduling.watcher import watch

    return watch(workspace, paths, partial(click.echo, err=True))
