from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.report import Report
from total_recall.interfaces.cli.command import Purpose, command
from total_recall.memory.dream.stage import dream


@command("dream", Purpose.MEMORY, stage=True)
def main(workspace: Workspace) -> Report:
    """Archive what has had its time, sum up topics and propose what should last."""
    return dream(workspace)


if __name__ == "__main__":
    main()
