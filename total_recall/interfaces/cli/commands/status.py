from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.report import Report
from total_recall.interfaces.cli.command import Purpose, command


@command("status", Purpose.SETUP)
def main(workspace: Workspace) -> Report:
    """Show each stage's backlog, last success, last error and spend."""
    from total_recall.ops.doctor.status import status

    return status(workspace)
