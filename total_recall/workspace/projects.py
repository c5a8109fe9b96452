"""Which project a folder belongs to. Reads git's files, so git need not be installed.

Hooks load this, so it does without pathlib.
"""

import os
import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path

GLOBAL = ""


def project_of(folder: "str | Path") -> str:
    """A repository's remote, else the repository's folder, else the folder itself."""
    if not str(folder):
        return GLOBAL
    try:
        path = os.path.realpath(folder) if os.path.isabs(folder) else ""
        git_folder = _git_folder(path) if os.path.isdir(path) else None
        if git_folder is None:
            return path or str(folder)
        remote = _remote(_read(git_folder, "config"))
    except (OSError, ValueError):
        return str(folder)
    parent, name = os.path.split(git_folder)
    return remote or (parent if name == ".git" else git_folder)


def project_at(typed: str | os.PathLike[str]) -> str:
    """For a folder as a user types it."""
    return project_of(os.path.abspath(os.path.expanduser(typed)))


def existing_project_at(typed: str) -> str:
    return project_at(project_folder(typed))


def project_folder(typed: str) -> str:
    """A mistyped folder would hide what is stored from the project that it was meant for."""
    if not os.path.isdir(folder := os.path.expanduser(typed)):
        from total_recall.errors import BadUsage

        raise BadUsage(f"--project is {typed!r}, which is no folder; give the project's folder")
    return folder


def checkout_of(path: "str | Path") -> str:
    """The top folder of the working tree that holds a path, or nothing."""
    path = str(path)
    if os.path.exists(os.path.join(path, ".git")):
        return path
    parent = os.path.dirname(path)
    return "" if parent == path else checkout_of(parent)


def common_git_folder(folder: "Path") -> "Path | None":
    """The git folder that all worktrees of a repository share."""
    found = _git_folder(str(folder))
    return None if found is None else type(folder)(found)


def _git_folder(folder: str) -> str | None:
    git = os.path.join(folder, ".git")
    if os.path.isfile(git):
        git = os.path.join(folder, _read(folder, ".git").removeprefix("gitdir:").strip())
    if os.path.isdir(git):
        return os.path.realpath(os.path.join(git, _read(git, "commondir").strip()))
    parent = os.path.dirname(folder)
    return None if parent == folder else _git_folder(parent)


def _read(folder: str, name: str) -> str:
    try:
        with open(os.path.join(folder, name), encoding="utf-8", errors="replace") as file:
            return file.read().removeprefix("\ufeff")
    except FileNotFoundError:
        return ""


def _remote(config: str) -> str:
    """`host/owner/name`, the same over SSH and HTTPS, and without any password."""
    remotes = dict(re.findall(r'\[remote "([^"]+)"\][^\[]*?\burl\s*=\s*(\S+)', config))
    url = remotes.get("origin") or next(iter(remotes.values()), "")
    match = re.fullmatch(
        r"(?:[\w+]+://)?(?:[^/]*@)?([\w-][\w.-]*)(?::\d+/|[:/])(?!/)(.+?)(?:\.git)?/?", url
    )
    return f"{match[1]}/{match[2]}".lower() if match and ":" in url else ""
