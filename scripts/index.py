from total_recall.core.workspace.home import Report, Workspace
from total_recall.interfaces.cli.command import Purpose, command
from total_recall.ops.moves import follow_moves
from total_recall.store.search.upkeep import bring_up_to_date


@command("index", Purpose.RECALL, stage=True, prepares=True)
def main(workspace: Workspace) -> Report:
    """Bring the search index and its vectors up to date.

    Run by hand, it first downloads the models that are missing. It can be interrupted at any time.
    """
    follow_moves(workspace)
    return bring_up_to_date(workspace)


if __name__ == "__main__":
    main()
