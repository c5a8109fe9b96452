from total_recall.cli.command import Purpose, command
from total_recall.workspace.home import Workspace
from total_recall.workspace.report import Report


@command("status", Purpose.SETUP)
def main(workspace: Workspace) -> Report:
    """Show each stage's backlog, last success, last error and spend."""
    from total_recall.health.status import status

    return status(workspace)
