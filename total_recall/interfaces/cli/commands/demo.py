from pathlib import Path

import click

from total_recall.core.workspace.report import Report
from total_recall.interfaces.cli.command import Purpose, command, wants_json


@command("demo", Purpose.SETUP, needs_workspace=False)
@click.option("--serve", is_flag=True, help="Then show that week in the dashboard, until Ctrl-C.")
def main(root: Path, serve: bool) -> Report:
    """Take a tour: the real stages over an invented week.

    It runs in a scratch folder, and reads and changes nothing of yours.
    """
    from total_recall.interfaces.demo.tour import tour

    if serve and wants_json():
        raise click.UsageError("--serve prints a link for a person; leave out --json")
    return tour((lambda _: None) if wants_json() else click.echo, serve=serve)
