from total_recall.ambient.buffer import inject
from total_recall.core.workspace.home import Report, Workspace
from total_recall.interfaces.cli.command import Purpose, command


@command("buffer-inject", Purpose.AMBIENT, stage=True)
def main(workspace: Workspace) -> Report:
    """Tell the live OpenClaw session what is new in the buffer."""
    return inject(workspace)


if __name__ == "__main__":
    main()
