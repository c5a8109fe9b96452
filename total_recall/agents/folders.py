"""Lists folders quickly. One that is missing is empty."""

import os
import re
import sys
from collections.abc import Callable, Collection

from total_recall.core.workspace.home import Workspace

JSONL = (".jsonl", ".jsonl.zst")


def home_folder(workspace: Workspace, variable: str, default: str) -> str:
    """A host's own folder, which a variable may move."""
    return os.path.abspath(os.path.expanduser(workspace.variables.get(variable) or default))


def editor_folders(workspace: Workspace, product: str) -> list[str]:
    """Where VS Code, or an editor made from it, keeps a user's files. This system's comes first."""
    if sys.platform == "darwin":
        return [os.path.expanduser(f"~/Library/Application Support/{product}/User")]
    own = home_folder(workspace, "XDG_CONFIG_HOME", "~/.config")
    # Under WSL the editor runs on the Windows side.
    windows = workspace.settings.hosts.windows_home
    others = [f"{workspace.paths.resolve(windows)}/AppData/Roaming"] if windows else []
    return [f"{folder}/{product}/User" for folder in (own, *others)]


def folder_at(address: str) -> str:
    """The folder in an address such as `file:///a` or `vscode-remote://wsl+ubuntu/a`."""
    from urllib.parse import unquote

    found = re.fullmatch(r"[\w-]+://[^/]*(/.*)", address)
    return unquote(found[1]) if found else ""


def folder_of_slug(slug: str) -> str:
    """A slug does not say which of its dashes were slashes, so look for the folder that fits."""
    return _folder_named("/", _slug(slug)) or "/" + _slug(slug).replace("-", "/")


def _slug(name: str) -> str:
    return re.sub("[^A-Za-z0-9]+", "-", name).strip("-")


def _folder_named(parent: str, slug: str) -> str:
    try:
        named = [(_slug(entry.name), entry) for entry in entries(parent)]
    except OSError:
        return ""
    for name, entry in sorted(named, key=lambda pair: pair[1].name, reverse=True):
        if name and f"{slug}-".startswith(f"{name}-") and os.path.isdir(entry.path):
            rest = slug[len(name) + 1 :]
            if found := _folder_named(entry.path, rest) if rest else entry.path:
                return found
    return ""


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
