from functools import partial
from pathlib import Path

import click

from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.report import Report
from total_recall.interfaces.cli.command import GivenPath, Purpose, command


@command("watch", Purpose.SCHEDULE, writes=True)
@click.argument("paths", nargs=-1, type=GivenPath(path_type=Path))
def main(workspace: Workspace, paths: tuple[Path, ...]) -> Report:
    """Run the observer soon after every new message.

    Follows every agent, also one that is installed later, or just the files and folders in PATHS.
    """
    from total_recall.ops.schedule.watcher import watch

    return watch(workspace, paths, partial(click.echo, err=True))
