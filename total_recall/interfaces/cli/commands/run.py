from functools import partial

import click

from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.report import Report
from total_recall.interfaces.cli.command import Purpose, command, wants_json


@command("run", Purpose.SCHEDULE, writes=True)
@click.option("--once", is_flag=True, help="Run every stage in order, then exit.")
def main(workspace: Workspace, once: bool) -> Report:
    """Run the stages on their schedule, without cron."""
    # A dry run moves no cursor, so every pass after the first would repeat it and its cost.
    if once or workspace.dry_run:
        from total_recall.ops.schedule.once import run_once

        return run_once(workspace, None if wants_json() else click.echo)
    from total_recall.ops.schedule.runner import run_until_stopped

    return run_until_stopped(workspace, partial(click.echo, err=True))
