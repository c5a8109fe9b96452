import os
import sys
from pathlib import Path

import click

from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.report import Report
from total_recall.interfaces.cli.command import Purpose, command, wants_json
from total_recall.sharing.exporting import export_as_list, export_to_file, export_to_stream


@command("export", Purpose.MEMORY, writes=True)
@click.argument("file", required=False, type=click.Path(dir_okay=False, allow_dash=True))
def main(workspace: Workspace, file: str | None) -> Report:
    """Write all memory as JSONL, to a file or to stdout. Secrets and settings are left out."""
    if file and file != "-":
        return export_to_file(workspace, Path(os.path.expanduser(file)).absolute())
    if wants_json():
        return Report("", export_as_list(workspace))
    export_to_stream(workspace, sys.stdout.buffer)
    return Report("", None)
