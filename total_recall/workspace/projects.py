"""Which project a folder belongs to. Reads git's files, so git need not be installed."""

import os
import re
from pathlib import Path

from total_recall.text.encoding import read_text

GLOBAL = ""


def project_of(folder: str | Path) -> str:
    """A repository's remote, else the repository's folder, else the folder itself."""
    if not str(folder):
        return GLOBAL
    try:
        path = Path(os.path.realpath(folder)) if os.path.isabs(folder) else None
        git_folder = common_git_folder(path) if path and path.is_dir() else None
        if git_folder is None:
            return str(path or folder)
        remote = _remote(read_text(git_folder / "config"))
    except (OSError, ValueError):
        return str(folder)
    return remote or str(git_folder.parent if git_folder.name == ".git" else git_folder)


def project_at(typed: str) -> str:
    """For a folder as a user types it."""
    return project_of(os.path.abspath(os.path.expanduser(typed)))


def common_git_folder(folder: Path) -> Path | None:
    """The git folder that all worktrees of a repository share."""
    for parent in (folder, *folder.parents):
        git = parent / ".git"
        if git.is_file():
            git = parent / read_text(git).removeprefix("gitdir:").strip()
        if git.is_dir():
            return (git / read_text(git / "commondir").strip()).resolve()
    return None


def _remote(config: str) -> str:
    """`host/owner/name`, the same over SSH and HTTPS, and without any password."""
    remotes = dict(re.findall(r'\[remote "([^"]+)"\][^\[]*?\burl\s*=\s*(\S+)', config))
    url = remotes.get("origin") or next(iter(remotes.values()), "")
    match = re.fullmatch(
        r"(?:[\w+]+://)?(?:[^/]*@)?([\w-][\w.-]*)(?::\d+/|[:/])(?!/)(.+?)(?:\.git)?/?", url
    )
    return f"{match[1]}/{match[2]}".lower() if match and ":" in url else ""
