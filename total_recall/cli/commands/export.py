import os
from pathlib import Path

import click

from total_recall.cli.command import Purpose, command
from total_recall.sharing.transfer import export
from total_recall.workspace.home import Workspace
from total_recall.workspace.report import Report


@command("export", Purpose.MEMORY, writes=True)
@click.argument("file", required=False, type=click.Path(dir_okay=False, allow_dash=True))
def main(workspace: Workspace, file: str | None) -> Report:
    """Write all memory as JSONL, to a file or to stdout. Secrets and settings are left out."""
    if not file or file == "-":
        return export(workspace, None)
    return export(workspace, Path(os.path.expanduser(file)).absolute())
