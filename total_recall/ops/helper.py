"""The one process that hooks start. It runs their tasks, waits a moment for more, and ends.

At the end of a turn it does what the observer would do on its schedule, but calls no model.
"""

import fcntl
import os
import signal
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from total_recall.agents.hosts import stores
from total_recall.context.cache import prepare
from total_recall.context.hooks.prepared import TaskQueue, log, try_lock
from total_recall.context.hooks.telling import drop_old_sessions
from total_recall.core.errors import Failure, explain
from total_recall.core.workspace.files import version_of
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.privacy import Projects
from total_recall.llm.routes import routes_for
from total_recall.memory.observer.observe import capture, learn_from_commands
from total_recall.ops.following import has_changed_memory
from total_recall.ops.moves import follow_moves
from total_recall.ops.observe import run_observer
from total_recall.ops.sync.stage import pick_up
from total_recall.store.transcripts import DATABASES
from total_recall.store.vanished import archive_vanished

Task = dict[str, str]

# A host may write the end of a turn after it has called the hook.
_LINGER_SECONDS = 2.5
_POLL_SECONDS = 0.02
# Work is committed in steps, so the next helper goes on from where this one was stopped.
_MOST_SECONDS = 120
_LOCK = 0  # our stdin

_LOCKS = ("write", "archive", "vault")
_PATIENCE_SECONDS = 5
_LOCK_POLL_SECONDS = 0.05


class Helper:
    def __init__(self, root: str) -> None:
        self._root = root
        self._tasks = TaskQueue(root)
        # The transcripts that were captured, as they were then, and the tasks that named them.
        self._watched: dict[str, tuple[str, Task]] = {}
        self._leave_at = 0.0

    def run(self) -> None:
        while os.path.isdir(self._root):
            if tasks := self._tasks.take():
                self._work(tasks)
                self._tasks.finish()
                if any("capture" in task for task in tasks):
                    self._leave_at = time.monotonic() + _LINGER_SECONDS
            elif time.monotonic() < self._leave_at:
                time.sleep(_POLL_SECONDS)
                if late := self._late_tasks():
                    self._work(late)
            elif self._may_leave():
                return

    def _late_tasks(self) -> list[Task]:
        watched = self._watched.items()
        return [task for path, (version, task) in watched if version_of(path) != version]

    def _may_leave(self) -> bool:
        """A hook that came just before the lock was let go has started no helper."""
        fcntl.flock(_LOCK, fcntl.LOCK_UN)
        return not (self._tasks.are_open() and try_lock(_LOCK))

    def _work(self, tasks: Sequence[Task]) -> None:
        signal.alarm(_MOST_SECONDS)
        try:
            workspace = Workspace(Path(self._root), name="hook")
            workspace.is_by_hand = False
            asked = [
                (task["prepare"], task["host"], task["folder"])
                for task in tasks
                if "prepare" in task
            ]
            try:
                self._capture(workspace, [task for task in tasks if "capture" in task])
                for folder in {task.get("folder", "") for task in tasks} - {""}:
                    workspace.visited.add(folder)
                    pick_up(workspace, Path(folder))
                follow_moves(workspace)
                archive_vanished(workspace)
                asked = [
                    (workspace.project_of(folder) if project and folder else project, host, folder)
                    for project, host, folder in asked
                ]
            finally:
                if asked or has_changed_memory(workspace):
                    prepare(workspace, asked)  # updates the index too, unless it is being written
        except Exception as error:
            self._watched.clear()
            log(self._root, f"helper: {explain(error)}")

    def _capture(self, workspace: Workspace, tasks: Sequence[Task]) -> None:
        if not tasks:
            return

        paths = {path: task for task in tasks for path in transcripts_of(workspace, task)}
        for path, task in paths.items():
            logs = [f"{path}-wal"] if path.endswith(DATABASES) else []
            self._watched |= {name: (version_of(name), task) for name in (path, *logs)}
        capture_now(workspace, [Path(path) for path in paths if os.path.isfile(path)])
        drop_old_sessions(self._root, str(workspace.paths.told))


def main(root: str) -> None:
    def stop(*_: object) -> None:
        log(root, f"helper: stopped after {_MOST_SECONDS} s; the next hook goes on from here")
        os._exit(0)

    os.closerange(3, 256)  # a host may wait for the pipes that it handed down
    os.chdir("/")
    signal.signal(signal.SIGALRM, stop)
    Helper(root).run()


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
        time.sleep(_LOCK_POLL_SECONDS)


if __name__ == "__main__":
    main(sys.argv[1])
