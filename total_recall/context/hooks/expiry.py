"""How a command that changed memory retires what was prepared. Hooks do not load this."""

import shutil
import time
from contextlib import AbstractContextManager
from pathlib import Path

from total_recall.core.workspace import files
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.locks import locked


def briefs_folder(workspace: Workspace) -> Path:
    return workspace.paths.derived / "hooks"


def change_marker(workspace: Workspace) -> Path:
    return workspace.paths.derived / "hooks.changed"


def preparing(workspace: Workspace) -> AbstractContextManager[bool]:
    """One at a time, or a slow one could bring back what `forget` has just erased."""
    return locked(workspace.paths.lock("prepare"))


def mark_stale(workspace: Workspace) -> None:
    """The next hook has it renewed, and can fall back on it meanwhile."""
    files.save(str(change_marker(workspace)), time.time_ns())


def discard_briefs(workspace: Workspace) -> None:
    """For `forget`: a brief holds clipped copies, which no search for the words would find."""
    if not workspace.dry_run:
        with preparing(workspace):
            shutil.rmtree(briefs_folder(workspace), ignore_errors=True)
