"""The commands by which an agent starts us, and how they are known again."""

import os
import shlex
import sys
import sysconfig
from collections.abc import Sequence
from typing import NamedTuple

from total_recall.core.errors import Failure
from total_recall.core.workspace.home import Workspace

NAME = "total-recall"


class Launcher(NamedTuple):
    """Codex ties its approval to a hook's exact words, so these forms must not change."""

    program: str
    workspace: str

    def hook(self, host: str) -> list[str]:
        return [self.program, "hook", host, "--workspace", self.workspace]

    def server(self, host: str) -> list[str]:
        return [self.program, "mcp", "--workspace", self.workspace, "--agent", host]

    def serves(self, workspace: str) -> bool:
        return os.path.realpath(self.workspace) == os.path.realpath(workspace)


def own_launcher(workspace: Workspace) -> Launcher:
    started = [sys.argv[0]] if os.path.basename(sys.argv[0]) == NAME else []
    for program in (*started, os.path.join(sysconfig.get_path("scripts"), NAME)):
        if is_runnable(program):
            return Launcher(os.path.realpath(program), str(workspace.root))
    raise Failure(f"agents need the program {NAME}, which was not found; install it with pip")


def is_runnable(program: str) -> bool:
    return os.path.isfile(program) and os.access(program, os.X_OK)


def launcher_in_hook(command: object, host: str) -> Launcher | None:
    try:
        words = shlex.split(command) if isinstance(command, str) else []
    except ValueError:
        return None
    found = _candidate(words, 4)
    return found if found and found.hook(host) == words else None


def launcher_in_server(entry: object, host: str) -> Launcher | None:
    if not isinstance(entry, dict) or not isinstance(entry.get("args"), list):
        return None
    words = [entry.get("command"), *entry["args"]]
    found = _candidate(words, 3)
    return found if found and found.server(host) == words else None


def _candidate(words: Sequence[object], place_of_workspace: int) -> Launcher | None:
    if len(words) <= place_of_workspace or os.path.basename(str(words[0])) != NAME:
        return None
    return Launcher(str(words[0]), str(words[place_of_workspace]))
