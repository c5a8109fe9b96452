from pathlib import Path

import click

from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.report import Report
from total_recall.core.workspace.runs import run_stage
from total_recall.interfaces.cli.command import GivenPath, Purpose, command
from total_recall.memory.observer.observe import observe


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
    again = [recover] if recover else []

    def make_room() -> None:
        from total_recall.memory.reflector import reflect

        reflect.make_room(workspace)

    report = run_stage(
        workspace,
        "observer",
        lambda: observe(workspace, paths, reread=again, retry=retry, between_batches=make_room),
        wait=is_flush or bool(paths),  # no other run would read these paths
    )
    if report.data.get("notes") and not workspace.dry_run:
        from total_recall.memory.reflector.reflect import reflect_after

        report = reflect_after(workspace, report)
    if is_flush and not report.errors:  # the words that callers of the shell version look for
        word = "OBSERVATIONS_ADDED" if report.data["notes"] else "NO_OBSERVATIONS"
        return report._replace(text=f"{report.text}\n{word}")
    return report


if __name__ == "__main__":
    main()
