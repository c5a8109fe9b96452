"""Follows a run that calls a model, from its first call to its end. The panel calls it a room.

It is active for as long as its process holds the lock on a file, which a crash releases too.
"""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

from total_recall.core.errors import explain
from total_recall.core.workspace.disk import locked
from total_recall.core.workspace.home import Run, Workspace


@contextmanager
def tracked_run(workspace: Workspace) -> Iterator[str]:
    """Surrounds model calls, and yields the run's id. Outside a stage they are a run themselves."""
    stage_run = workspace.run
    with nullcontext(stage_run) if stage_run else Run(workspace.name, workspace.now()) as run:
        if not workspace.dry_run:
            _open(workspace, run)
        try:
            yield run.id
        finally:
            if stage_run:
                refresh_panel(workspace)


def refresh_panel(workspace: Workspace) -> None:
    """A view that cannot be written never stops the work."""
    if workspace.dry_run:
        return
    from total_recall.llm.panel import write_views  # an idle stage never gets here

    try:
        with _alone(workspace):
            gone = _abandoned(workspace)
            write_views(workspace, {path.name for path in _files(workspace) if path not in gone})
            for path in gone:
                path.unlink()
    except OSError as error:
        workspace.warn(f"the panel's files were not written: {explain(error)}")


def close_abandoned_runs(workspace: Workspace) -> None:
    """A killed process cannot say that it has ended, so the next command does."""
    if workspace.dry_run or not _files(workspace):
        return
    with _alone(workspace, wait=False) as held:
        is_stale = held and bool(_abandoned(workspace))
    if is_stale:
        refresh_panel(workspace)


def _open(workspace: Workspace, run: Run) -> None:
    path = _folder(workspace) / run.id
    with _alone(workspace):
        if path.exists():
            return
        run.callback(refresh_panel, workspace)  # runs once the lock below is released
        run.enter_context(locked(path))
    refresh_panel(workspace)


def _abandoned(workspace: Workspace) -> list[Path]:
    def is_free(path: Path) -> bool:
        with locked(path, wait=False) as held:
            return held

    return list(filter(is_free, _files(workspace)))


def _files(workspace: Workspace) -> list[Path]:
    folder = _folder(workspace)
    return [folder / name for name in os.listdir(folder)] if os.path.isdir(folder) else []


def _folder(workspace: Workspace) -> Path:
    return workspace.paths.state / "locks" / "rooms"


def _alone(workspace: Workspace, *, wait: bool = True) -> AbstractContextManager[bool]:
    return locked(workspace.paths.lock("panel"), wait=wait)
