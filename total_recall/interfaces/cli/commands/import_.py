from pathlib import Path

import click

from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.report import Report
from total_recall.interfaces.cli.command import FOLDER, Purpose, command
from total_recall.ops.sync.importing import import_file


@command("import", Purpose.MEMORY, writes=True)
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--project", metavar="DIR", type=FOLDER, help="The project that remem-mcp's captures belong to."
)
def main(workspace: Workspace, file: Path, project: str | None) -> Report:
    """Merge an export of total-recall or of remem-mcp into this workspace. Nothing is deleted."""
    return import_file(
        workspace, file.absolute(), workspace.project_at(project) if project else None
    )
