"""Slow work goes to one helper process, which takes it from a folder and ends by itself."""

import fcntl
import json
import os
import sys
import time
from contextlib import suppress

from total_recall.context.hooks.log import log
from total_recall.core.workspace import files

_HELPER = "total_recall.ops.upkeep.helper"
_TAKEN = ".taken"
_POLL_SECONDS = 0.01
_OVERDUE_SECONDS = 10


class TaskQueue:
    def __init__(self, root: str, *, is_trial: bool = False) -> None:
        self._root = root
        self._is_trial = is_trial
        self._folder = f"{root}/memory/state/hooks/errands"

    def send(self, **task: str) -> None:
        """`capture` or `prepare` comes first. The same task twice is one task."""
        name = f"{next(iter(task))}-{files.checksum(json.dumps(task))}"
        if not os.path.exists(path := f"{self._folder}/{name}"):  # else it keeps its age
            files.save(path, task)
        with open(f"{self._folder}/.lock", "ab", opener=files.open_private) as lock:
            if try_lock(lock.fileno()):
                self._start_helper(lock.fileno())
            elif (waited := self._longest_wait()) > _OVERDUE_SECONDS:
                log(self._root, f"helper: busy or locked out; work has waited {waited:.0f} s")

    def are_open(self) -> bool:
        return bool(files.names_in(self._folder))

    def has_capture(self) -> bool:
        return any(name.startswith("capture") for name in files.names_in(self._folder))

    def wait(self, deadline: float) -> None:
        while self.are_open() and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)

    def take(self) -> list[dict[str, str]]:
        """For the helper. They stay until `finish`, so that its death loses none."""
        for name in files.names_in(self._folder):
            if not name.endswith(_TAKEN):
                os.replace(f"{self._folder}/{name}", f"{self._folder}/{name}{_TAKEN}")
        return [files.load(path) for path in self._taken()]

    def finish(self) -> None:
        for path in self._taken():
            files.remove(path)

    def _longest_wait(self) -> float:
        with suppress(FileNotFoundError):  # the helper has just moved on
            paths = (f"{self._folder}/{name}" for name in files.names_in(self._folder))
            return max((time.time() - os.path.getmtime(path) for path in paths), default=0)
        return 0

    def _taken(self) -> list[str]:
        names = files.names_in(self._folder)
        return [f"{self._folder}/{name}" for name in names if name.endswith(_TAKEN)]

    def _start_helper(self, lock: int) -> None:
        """It inherits the lock as its stdin, so no second one can start while it loads."""
        # A host would wait for the end of our stderr. `doctor` looks there for why a helper died.
        silenced = [] if self._is_trial else [(os.POSIX_SPAWN_DUP2, 1, 2)]
        os.posix_spawn(
            sys.executable,
            [sys.executable, "-P", "-m", _HELPER, self._root],
            os.environ,
            file_actions=[
                (os.POSIX_SPAWN_DUP2, lock, 0),
                (os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0),
                *silenced,
            ],
            # Out of reach of a host that ends the hook's group. Conda's Python lacks `setsid` here.
            setpgroup=0,
        )


def try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
