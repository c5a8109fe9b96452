from pathlib import Path

import click

from total_recall.core.workspace.home import Report, Workspace
from total_recall.interfaces.cli.command import GivenPath, Purpose, command
from total_recall.ops.observe import run_observer


@command("observer", Purpose.MEMORY, writes=True)
@click.argument("paths", nargs=-1, type=GivenPath(path_type=Path))
@click.option(
    "--flush", is_flag=True, help="Wait for a running observer; for use before compaction."
)
@click.option(
    "--recover",
    metavar="FILE",
    type=GivenPath(path_type=Path),
    help="Like --flush, and read FILE from its start.",
)
@click.option("--retry", is_flag=True, help="Try the messages that were set aside again.")
def main(
    workspace: Workspace, paths: tuple[Path, ...], flush: bool, recover: Path | None, retry: bool
) -> Report:
    """Archive new messages and make notes of them.

    Reads every agent that is installed, or just the files and folders in PATHS.
    """
    is_flush = flush or recover is not None
    wait = is_flush or bool(paths)  # no other run would read these paths
    report = run_observer(
        workspace, paths, reread=[recover] if recover else [], retry=retry, wait=wait
    )
    if is_flush and not report.errors:  # the words that callers of the shell version look for
        word = "OBSERVATIONS_ADDED" if report.data["notes"] else "NO_OBSERVATIONS"
        return report._replace(text=f"{report.text}\n{word}")
    return report


if __name__ == "__main__":
    main()
