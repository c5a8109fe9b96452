from pathlib import Path

import click

from total_recall.core.workspace.report import Report
from total_recall.interfaces.cli.command import Purpose, command, is_dry_run


@command("doctor", Purpose.SETUP, needs_workspace=False)
@click.option("--test-alert", is_flag=True, help="Also send a test alert to every channel.")
def main(root: Path, test_alert: bool) -> Report:
    """Find faults, and name the fix for each.

    Exits 1 if there is a fault. Advice does not count, and no model is called. Each connected
    agent's hook is run, except in a dry run.
    """
    from total_recall.ops.doctor.doctor import examine

    return examine(root, test_alert=test_alert, dry_run=is_dry_run())
