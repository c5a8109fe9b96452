from total_recall.cli.command import Purpose, command
from total_recall.workspace.home import Workspace
from total_recall.workspace.report import Report
from total_recall.workspace.undo import undo


@command("undo", Purpose.MEMORY, writes=True)
def main(workspace: Workspace) -> Report:
    """Reverse the latest consolidation, and keep what was written since."""
    return undo(workspace)
