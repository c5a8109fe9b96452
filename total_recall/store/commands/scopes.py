"""Where commands are: built in, or kept for a project, a group of projects or the machine.

Every command loads this, so it imports little.
"""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, NamedTuple

from total_recall.core.errors import BadUsage
from total_recall.core.text.encoding import read_leniently
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.projects import name_of

# By the module of the command line that has them. A stage has a script of its own.
_GROUPS = {
    "scripts": "ambient-actions buffer-inject compile dream emergency-surface index observer "
    "preconscious-select reflector research rumination sensor-sweep sync",
    "setup": "connect demo disconnect doctor init run schedule setup status tick usage watch",
    "recall": "ask recall sessions why",
    "context": "context",
    "vault": "drop errors remember resolve review undo vault",
    "sharing": "export forget import projects",
    "ambient": "alerts brief emit interrupt reminders",
    "servers": "hook mcp serve token",
    "codebase": "code wiki",
    "extensions": "command decide plugin",
}
BUILT_IN_COMMANDS = {name: group for group, names in _GROUPS.items() for name in names.split()}

_IN_PROJECT = Path(".total-recall-team", "commands")
_NAME = r"[a-z][a-z0-9_-]{0,39}"
NAME_RULE = "begin with a letter, and use up to 40 lower-case letters, digits, - and _"


class Scope(NamedTuple):
    kind: Literal["project", "group", "machine"]
    # The project's id, or the group's name.
    name: str
    # The workspace or the checkout. No link below it is followed.
    top: Path
    folder: Path

    @property
    def label(self) -> str:
        return f"{self.kind} {self.name}".strip()

    def path(self, name: str) -> Path:
        return self.folder / checked_name(name)

    def names(self) -> list[str]:
        return _names_in(self.folder)


def machine_scope(workspace: Workspace) -> Scope:
    return Scope("machine", "", _top(workspace), commands_folder(workspace) / "machine")


def group_scope(workspace: Workspace, name: str) -> Scope:
    folder = commands_folder(workspace) / "groups" / checked_name(name)
    return Scope("group", name, _top(workspace), folder)


def project_scope(folder: Path) -> Scope:
    """Of the checkout that holds a folder. Outside git, the nearest folder with commands."""
    folder = Path(os.path.realpath(folder))
    above = (folder, *folder.parents)
    tops = (top for mark in (".git", _IN_PROJECT) for top in above if os.path.exists(top / mark))
    top = next(tops, folder)
    return Scope("project", name_of(top), top, top / _IN_PROJECT)


def scopes_at(workspace: Workspace, folder: Path | None) -> list[Scope]:
    """Those that hold in a folder, nearest first."""
    if folder is None:
        return [machine_scope(workspace)]
    project = project_scope(folder)
    places = {project.name, *map(str, (project.top, *project.top.parents))}
    groups = [group for group in all_groups(workspace) if places.intersection(members(group))]
    return [project, *groups, machine_scope(workspace)]


def all_groups(workspace: Workspace) -> list[Scope]:
    names = _names_in(commands_folder(workspace) / "groups")
    groups = (group_scope(workspace, name) for name in names)
    return [group for group in groups if group.folder.is_dir()]


def members(group: Scope) -> list[str]:
    lines = read_leniently(members_path(group)).splitlines()
    return [member for line in lines if (member := member_on(line))]


def member_on(line: str) -> str:
    line = line.strip()
    if line.startswith(("/", "~")):
        return os.path.realpath(os.path.expanduser(line))
    return "" if line.startswith("#") else line.lower()


def members_path(group: Scope) -> Path:
    return group.folder / "projects.txt"


def commands_folder(workspace: Workspace) -> Path:
    return _top(workspace) / "commands"


def trust_path(workspace: Workspace) -> Path:
    return workspace.paths.state / "trusted-commands.json"


def watched_files(workspace: Workspace, folders: Iterable[Path | None]) -> list[Path]:
    """All that decides which commands these folders have."""
    scopes = [scope for folder in folders for scope in scopes_at(workspace, folder)]
    return [trust_path(workspace), *(s.folder / name for s in scopes for name in s.names())]


def is_name(name: str) -> bool:
    return bool(re.fullmatch(_NAME, name))


def checked_name(name: str) -> str:
    if not is_name(name):
        raise BadUsage(f"{name!r} cannot be a name; {NAME_RULE}")
    return name


def _top(workspace: Workspace) -> Path:
    return Path(os.path.realpath(workspace.paths.base))


def _names_in(folder: Path) -> list[str]:
    try:
        return sorted(filter(is_name, os.listdir(folder)))
    except OSError:
        return []
