from pathlib import Path

import click

from total_recall.cli.command import FOLDER, Purpose, command
from total_recall.sharing.importing import import_file
from total_recall.workspace.home import Workspace
from total_recall.workspace.report import Report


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
