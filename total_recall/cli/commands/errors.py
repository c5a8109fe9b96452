from total_recall.cli.command import Purpose, command
from total_recall.lessons.report import report_errors
from total_recall.observer.observe import learn_from_commands
from total_recall.workspace.home import Workspace
from total_recall.workspace.report import Report


@command("errors", Purpose.RECALL, writes=True)
def main(workspace: Workspace) -> Report:
    """Show the errors that your agents meet, and the fixes that worked."""
    learn_from_commands(workspace)
    return report_errors(workspace)
