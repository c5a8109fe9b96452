"""What the observer would do on its schedule, done at the end of a turn and without a model."""

import os
import time
from collections.abc import Sequence
from pathlib import Path

from total_recall.agents.transcripts import stores
from total_recall.core.errors import Failure
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.privacy import Projects
from total_recall.llm.routes import routes_for
from total_recall.memory.observer.capture import capture
from total_recall.memory.observer.observe import learn_from_commands
from total_recall.ops.observe import run_observer

_LOCKS = ("write", "archive", "vault")
_PATIENCE_SECONDS = 5
_POLL_SECONDS = 0.05


def transcripts_of(workspace: Workspace, task: dict[str, str]) -> list[str]:
    """The one that the hook named, else all of its host's. None where capture is unwanted."""
    store = next((store for store in stores(workspace) if store.name == task["capture"]), None)
    if store is None or Projects(workspace).of(task["folder"]) is None:
        return []
    named = os.path.expanduser(task["transcript"])
    return [named] if os.path.isabs(named) else store.files()


def capture_now(workspace: Workspace, paths: Sequence[Path]) -> None:
    _wait_for_writers(workspace)
    workspace.recover()
    for error in capture(workspace, paths).errors if paths else ():
        workspace.log(f"error: {error}")
    if workspace.committed and not routes_for(workspace, "observer"):
        run_observer(workspace, paths, reflects=not routes_for(workspace, "reflector"))
    learn_from_commands(workspace)


def _wait_for_writers(workspace: Workspace) -> None:
    """A stuck writer must not keep the helper from preparing what sessions wait for."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    if any(map(workspace.is_locked, _LOCKS)):
        workspace.log("the workspace is locked by another command, so capture waits")
    while any(map(workspace.is_locked, _LOCKS)):
        if time.monotonic() > deadline:
            raise Failure("the workspace stays locked; the next hook or observer run catches up")
        time.sleep(_POLL_SECONDS)
