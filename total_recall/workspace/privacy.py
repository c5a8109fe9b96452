"""The projects that the user asked us never to store."""

import os
import re
from fnmatch import fnmatchcase
from pathlib import Path

from total_recall.workspace.home import Workspace
from total_recall.workspace.projects import common_git_folder, project_of


class Projects:
    """Each folder's project, and whether it is excluded. Either is worked out once."""

    def __init__(self, workspace: Workspace) -> None:
        self._patterns = excluded_patterns(workspace)
        self._known: dict[str, str | None] = {"": ""}

    def of(self, cwd: str) -> str | None:
        """None if the folder is excluded."""
        if cwd not in self._known:
            project = project_of(cwd)
            self._known[cwd] = None if is_excluded(cwd, project, self._patterns) else project
        return self._known[cwd]


def excluded_patterns(workspace: Workspace) -> set[str]:
    written = [text.strip() for text in workspace.settings.privacy.exclude_projects]
    return {pattern for text in written if text for pattern in _spellings(workspace, text)}


def is_excluded(cwd: str, project: str, patterns: set[str]) -> bool:
    if not patterns:
        return False
    places = {os.path.normpath(cwd), project}
    if os.path.isdir(cwd):
        places |= _same_folders(Path(cwd).resolve())
    else:  # Cursor writes every symbol of a path as "-", and for a lost folder we guess "/"
        patterns = patterns | {re.sub(r"[^A-Za-z0-9*]+", "/", text) for text in patterns}
    return any(_is_within(place, pattern) for place in places for pattern in patterns)


def _spellings(workspace: Workspace, written: str) -> set[str]:
    """A bare name stands for any folder of that name, and a repository for all its checkouts."""
    if not written.startswith(("/", "~", "$", "{", "./", "../")):
        return {written.rstrip("/"), f"*/{written.rstrip('/')}"}
    folder = str(workspace.paths.resolve(written))
    repository = {project_of(folder)} if os.path.exists(f"{folder}/.git") else set()
    return {folder, os.path.realpath(folder)} | repository


def _same_folders(folder: Path) -> set[str]:
    """A folder, and its counterpart in the main checkout if it lies in a worktree."""
    try:
        git = common_git_folder(folder)
    except OSError:
        git = None
    if git is None:
        return {str(folder)}
    top = next(parent for parent in (folder, *folder.parents) if (parent / ".git").exists())
    return {str(folder), str(git.parent / folder.relative_to(top))}


def _is_within(place: str, pattern: str) -> bool:
    # Only * is a wildcard, and case is ignored as it is on macOS.
    literal = re.sub(r"[\[?]", r"[\g<0>]", pattern.rstrip("/"))
    return fnmatchcase(f"{place}/".lower(), f"{literal}/*".lower())
