"""Reads what `context.cache` wrote, and leaves slow work to one helper, which ends by itself."""

import fcntl
import json
import os
import sys
import time
from contextlib import suppress

from total_recall.core.version import __version__
from total_recall.core.workspace import files
from total_recall.core.workspace.projects import GLOBAL, KnownProjects

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Raise the number when the files' form changes.
FORMAT = f"{__version__} 4"

# Who speaks in a prompt that came through MCP or in a headless run.
NOT_THE_USER = "an agent or script"

# Where an agent works: a project, a host and a folder. Without the last two, any in the project.
ContextKey = tuple[str, str, str]

_HELPER = "total_recall.ops.helper"
_TAKEN = ".taken"
_POLL_SECONDS = 0.01
_OVERDUE_SECONDS = 10


class Prepared:
    """`context.cache` describes the keys of `head` and `brief`."""

    def __init__(self, root: str, context_key: ContextKey = (GLOBAL, "", "")) -> None:
        head = files.load(head_file(root))
        is_ours = (head.get("format"), head.get("root")) == (FORMAT, root)
        # With other settings, recall may be off or a project excluded.
        self.head: dict[str, Any] = (
            head if is_ours and files.are_unchanged(head["settings"]) else {}
        )
        self.brief: dict[str, Any] = {}
        # A more general brief will do, unless it lacks memories.
        self.is_exact = self._is_complete = False
        if self.head:
            self._load_brief(context_key)

    def _load_brief(self, context_key: ContextKey) -> None:
        project, host, _ = context_key
        for tried in (context_key, (project, "", ""), (GLOBAL, "", "")):
            if brief := files.load(brief_file(self.head["briefs"], tried)):
                self.brief, self.is_exact = brief, tried == context_key
                self._is_complete = (
                    tried[0] == project or files.checksum(project) not in self.head["projects"]
                ) and (self.is_exact or host not in self.head["agents"])
                return

    def is_fresh(self) -> bool:
        return (
            self._is_complete
            and self.head["from"] <= files.now() < self.head["until"]
            and files.are_unchanged(self.head["sources"] | self.brief["sources"])
        )

    def has_heard_others(self, host: str) -> bool:
        """False if another agent has written to its transcripts since."""
        watched = self.head["transcripts"]
        return all(files.are_unchanged(watched[other]) for other in watched if other != host)

    def excludes(self, folder: str, project: str) -> bool:
        if not self.head["excluded"]:
            return False
        from total_recall.core.workspace.privacy import is_excluded

        return is_excluded(folder, project, set(self.head["excluded"]))


def known_projects(root: str) -> KnownProjects:
    return KnownProjects(files.load(head_file(root)).get("known", {}))


def head_file(root: str) -> str:
    """The settings cannot move it, since finding them would take too long."""
    return f"{root}/memory/derived/hooks.json"


def brief_file(folder: str, context_key: ContextKey) -> str:
    return f"{folder}/{files.checksum(repr(context_key))}.json"


def log(root: str, text: str) -> None:
    """To stderr, and to the workspace's log if there is a workspace."""
    from pathlib import Path

    from total_recall.core.text.redact import redact
    from total_recall.core.workspace.home import write_log

    text = redact(text)
    if os.path.isdir(root):
        head = files.load(head_file(root))
        write_log(Path(head["logs"] if head.get("root") == root else f"{root}/logs"), "hook", text)
    print(f"total-recall hook {text}", file=sys.stderr)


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
