from total_recall.core.workspace.home import Report, Workspace
from total_recall.interfaces.cli.command import Purpose, command
from total_recall.memory.consolidate.stages import dream


@command("dream", Purpose.MEMORY, stage=True)
def main(workspace: Workspace) -> Report:
    """Archive what has had its time, sum up topics and propose what should last."""
    return dream(workspace)


if __name__ == "__main__":
    main()
