"""Lists folders quickly. One that is missing is empty."""

import os
import sys
from collections.abc import Callable, Collection

from total_recall.core.workspace.home import Workspace

JSONL = (".jsonl", ".jsonl.zst")


def home_folder(workspace: Workspace, variable: str, default: str) -> str:
    """A host's own folder, which a variable may move."""
    return os.path.abspath(os.path.expanduser(workspace.variables.get(variable) or default))


def editor_folder(workspace: Workspace, product: str) -> str:
    """Where VS Code, or an editor made from it, keeps a user's files."""
    if sys.platform == "darwin":
        return os.path.expanduser(f"~/Library/Application Support/{product}/User")
    return f"{home_folder(workspace, 'XDG_CONFIG_HOME', '~/.config')}/{product}/User"


def entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as found:
            return list(found)
    except (FileNotFoundError, NotADirectoryError):
        return []


def subfolders(folder: str) -> list[str]:
    return [entry.path for entry in entries(folder) if entry.is_dir()]


def files_in(folder: str, endings: tuple[str, ...]) -> list[str]:
    return _files(folder, endings, lambda name: False)


def files_below(folder: str, endings: tuple[str, ...], skip: Collection[str] = ()) -> list[str]:
    """At any depth, except in folders named in `skip`."""
    return _files(folder, endings, lambda name: name not in skip)


def _files(folder: str, endings: tuple[str, ...], enters: Callable[[str], bool]) -> list[str]:
    try:
        found = entries(folder)
    except PermissionError:
        return [folder]  # reading it will report the fault, while other folders go on
    files = []
    for entry in found:
        if entry.is_dir(follow_symlinks=False):  # links could form a loop
            files += _files(entry.path, endings, enters) if enters(entry.name) else []
        elif entry.name.endswith(endings) and entry.is_file():
            files.append(entry.path)
    return files
