from total_recall.ambient.buffer import write_buffer
from total_recall.core.workspace.home import Report, Workspace
from total_recall.interfaces.cli.command import Purpose, command


@command("preconscious-select", Purpose.AMBIENT, stage=True)
def main(workspace: Workspace) -> Report:
    """Write the buffer: the insights that matter most now, questions and due reminders."""
    return write_buffer(workspace)


if __name__ == "__main__":
    main()
