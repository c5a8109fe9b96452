from total_recall.cli.command import Purpose, command
from total_recall.dream.stage import dream
from total_recall.workspace.home import Workspace
from total_recall.workspace.report import Report


@command("dream", Purpose.MEMORY, stage=True)
def main(workspace: Workspace) -> Report:
    """Archive what has had its time, sum up topics and propose what should last."""
    return dream(workspace)


if __name__ == "__main__":
    main()
