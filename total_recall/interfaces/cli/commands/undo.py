from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.report import Report
from total_recall.core.workspace.undo import undo
from total_recall.interfaces.cli.command import Purpose, command


@command("undo", Purpose.MEMORY, writes=True)
def main(workspace: Workspace) -> Report:
    """Reverse the latest consolidation, and keep what was written since."""
    return undo(workspace)
