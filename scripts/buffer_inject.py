from total_recall.ambient.buffer.inject import inject
from total_recall.cli.command import Purpose, command
from total_recall.workspace.home import Workspace
from total_recall.workspace.report import Report


@command("buffer-inject", Purpose.AMBIENT, stage=True)
def main(workspace: Workspace) -> Report:
    """Tell the live OpenClaw session what is new in the buffer."""
    return inject(workspace)


if __name__ == "__main__":
    main()
