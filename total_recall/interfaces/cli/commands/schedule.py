from pathlib import Path

import click

from total_recall.core.workspace.home import open_workspace
from total_recall.core.workspace.report import Report
from total_recall.interfaces.cli.command import Purpose, command, is_dry_run
from total_recall.ops.schedule.install import install, remove, show


@command("schedule", Purpose.SCHEDULE, writes=True, needs_workspace=False)
@click.argument("action", required=False, type=click.Choice(["install", "remove"]))
def main(root: Path, action: str | None) -> Report:
    """Print the cron lines, or install or remove them.

    The other lines of your crontab stay as they are.
    """
    if action == "remove":
        return remove(root, dry_run=is_dry_run())
    # Printing is always a dry run, so that it logs nothing.
    workspace = open_workspace(root, name="schedule", dry_run=is_dry_run() or not action)
    workspace.warn_of_settings()
    return install(workspace) if action else show(workspace)
