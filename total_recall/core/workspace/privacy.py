"""The projects that the user asked us never to store."""

import os
import re
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

from total_recall.core.errors import Failure, explain
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.projects import (
    KnownProjects,
    common_git_folder,
    name_of,
    remote_name,
    without_ssh_alias,
)
from total_recall.core.workspace.records import read_records


class Projects:
    """Each folder's project, and whether it is excluded. Either is worked out once."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._patterns = excluded_patterns(workspace)
        self._seen = workspace.known_projects()
        self.of = cache(self._of)

    def _of(self, cwd: str, remote: str = "") -> str | None:
        """None if the folder is excluded. Raises `Failure` if that cannot be known yet.

        `remote` is what a transcript says of it, and counts where nothing else is known.
        """
        if not cwd:
            return ""
        self._workspace.visited.add(cwd)
        project = self._seen.project_of(cwd)
        if remote and not os.path.isdir(cwd) and self._is_news(cwd, project, remote):
            self._workspace.lost_remotes[os.path.realpath(cwd)] = remote
            project = self._seen.project_named(remote)
        if any(is_excluded(one, project, self._patterns) for one in (cwd, *self._former(cwd))):
            return None
        self._require_readable(cwd)
        return project

    def _is_news(self, cwd: str, project: str, remote: str) -> bool:
        """Whether no repository was ever seen there, and no transcript has named this one."""
        known = self._seen.checkouts.get(os.path.realpath(cwd))
        if known and not (known["stamp"] or known["root"]):
            return known["name"] != remote
        return project == os.path.realpath(cwd)

    def _former(self, cwd: str) -> list[str]:
        """Where its repository was before it moved."""
        with suppress(OSError, ValueError):
            if self._patterns and (found := self._seen.checkout_at(os.path.realpath(cwd))):
                same = (f for f, one in self._seen.checkouts.items() if one["stamp"] == found.stamp)
                return [folder for folder in same if found.stamp and folder != found.folder]
        return []

    def _require_readable(self, cwd: str) -> None:
        if not any(map(_repository_name, self._patterns)) or not os.path.isabs(cwd) or "\0" in cwd:
            return
        path = os.path.realpath(cwd)
        try:
            self._seen.checkout_at(path)
            os.stat(path)
        except (FileNotFoundError, NotADirectoryError):
            return
        except OSError as error:
            if self._seen.repository_at(path) not in self._seen.checkouts:
                raise Failure(
                    f"it waits, since {cwd} may be in privacy.exclude_projects and its remote "
                    f"cannot be read ({explain(error)}); on macOS, give cron Full Disk Access"
                ) from None


def excluded_patterns(workspace: Workspace) -> set[str]:
    """Those of the settings, and whatever their projects have been called since."""
    written = [text.strip() for text in workspace.settings.privacy.exclude_projects]
    if not any(written):
        return set()
    known = workspace.known_projects()
    patterns = {one for text in written if text for one in _spellings(workspace, known, text)}

    def is_covered(*places: str) -> bool:
        return any(_is_within(place, pattern) for place in places for pattern in patterns)

    for move in read_records(workspace.paths.moves, workspace.warn):
        if not move.get("by_hand") and is_covered(str(move.get("from"))):
            patterns.add(str(move.get("to")))
    stamps = {one["stamp"] for folder, one in known.checkouts.items() if is_covered(folder)} - {""}
    for folder, one in known.checkouts.items():
        is_found_by_name = is_covered(one["project"]) and os.path.isdir(f"{folder}/.git")
        is_replaced = not is_found_by_name and name_of(folder) not in (folder, one["name"])
        if one["stamp"] in stamps or (
            is_covered(one["name"]) and not is_found_by_name and not is_replaced
        ):
            patterns.add(folder)
    return patterns | {tree for tree, folder in known.worktrees.items() if is_covered(folder)}


def is_excluded(cwd: str, project: str, patterns: set[str]) -> bool:
    if not patterns:
        return False
    places = {os.path.normpath(cwd), project}
    if os.path.isdir(cwd):
        path = Path(cwd).resolve()
        # A submodule lies in its parent's project too.
        names = {name_of(top) for top in (path, *path.parents) if os.path.exists(top / ".git")}
        places |= {*names, *map(without_ssh_alias, names), *_same_folders(path)}
    else:  # Cursor writes every symbol of a path as "-", and for a lost folder we guess "/"
        if project.startswith("/"):  # a clone that was never seen is usually named after its remote
            patterns = patterns | {f"*/{name}" for name in map(_repository_name, patterns) if name}
        patterns = patterns | {re.sub(r"[^A-Za-z0-9*]+", "/", text) for text in patterns}
    return any(_is_within(place, pattern) for place in places for pattern in patterns)


def _repository_name(pattern: str) -> str:
    """The last part of a pattern that names a remote, or nothing. A wildcard there fits no name."""
    remote = re.fullmatch(r"[\w-]+(?:\.[\w-]+)+/(?:.*/)?([^/]+)", pattern)
    return remote[1].replace("*", "\0") if remote else ""


def _spellings(workspace: Workspace, known: KnownProjects, written: str) -> set[str]:
    """A bare name stands for any folder of that name, and a repository for all its checkouts."""
    if not written.startswith(("/", "~", "$", "{", "./", "../")):
        name = remote_name(written) or written.rstrip("/")
        return {name, f"*/{name}"}
    folder = str(workspace.paths.resolve(written))
    real = os.path.realpath(folder)
    names = {name_of(folder)} if os.path.exists(f"{folder}/.git") else set()
    return {
        folder,
        real,
        *names,
        *([known.checkouts[real]["name"]] if real in known.checkouts else ()),
    }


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
