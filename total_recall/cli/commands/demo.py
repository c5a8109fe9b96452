from pathlib import Path

import click

from total_recall.cli.command import Purpose, command, wants_json
from total_recall.workspace.report import Report


@command("demo", Purpose.SETUP, needs_workspace=False)
def main(root: Path) -> Report:
    """Take a tour: the real stages over an invented week.

    It runs in a scratch folder, and reads and changes nothing of yours.
    """
    from total_recall.demo.tour import tour

    return tour((lambda _: None) if wants_json() else click.echo)
