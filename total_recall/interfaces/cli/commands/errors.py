from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.report import Report
from total_recall.interfaces.cli.command import Purpose, command
from total_recall.memory.lessons.report import report_errors
from total_recall.memory.observer.observe import learn_from_commands


@command("errors", Purpose.RECALL, writes=True)
def main(workspace: Workspace) -> Report:
    """Show the errors that your agents meet, and the fixes that worked."""
    learn_from_commands(workspace)
    return report_errors(workspace)
