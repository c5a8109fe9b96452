"""Finds the files under a root without opening them, and reads one when it is wanted."""

import os
import stat
from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

from total_recall.codebase.trees.ignoring import Rules, is_ignored, rules_above, rules_within
from total_recall.core.text.display import one_line
from total_recall.core.text.encoding import NotText, parse_text
from total_recall.core.workspace.files import version_from
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.privacy import excluded_patterns, is_excluded
from total_recall.core.workspace.projects import checkout_of

_NEVER_ENTERED = frozenset((".git", ".hg", ".svn", "node_modules"))


class File(NamedTuple):
    path: str
    # Its checkout. Outside a repository, the root under which it was found.
    top: str
    project: str
    stamp: str


class Skipped(Exception):
    """A file that is left out. The message is the reason, in one word."""


class Walker:
    """Follows no link: what one leads to is either found in its own place or outside the root."""

    def __init__(self, workspace: Workspace, wants: Callable[[str], object]) -> None:
        self._excluded = excluded_patterns(workspace)
        self._known = workspace.known_projects()
        self._wants = wants
        self.skipped: Counter[str] = Counter()

    def is_private(self, folder: str, project: str) -> bool:
        return is_excluded(folder, project, self._excluded)

    def files(self, root: str, top: str) -> list[File]:
        project = self._known.project_of(top)
        if not os.path.isdir(root):
            is_hidden = self.is_private(os.path.dirname(root), project)
            return [] if is_hidden else list(self._file(root, top, project))
        inherited = rules_above(root, top)
        found = list(self._walk(root, top, project, inherited))
        # A rule like `vendor/*` leaves the folder that was named, and hides all that is in it.
        return found if found or not inherited else list(self._walk(root, top, project, ()))

    def _walk(self, root: str, top: str, project: str, rules: Rules) -> Iterator[File]:
        waiting = [(root, top, project, rules)]
        while waiting:
            folder, top, project, rules = waiting.pop()
            entries = self._entries(folder)
            if folder != root and ".git" in entries:
                outer, top, project = project, folder, self._known.project_of(folder)
                if project == outer:  # a worktree would double everything
                    continue
            if (folder != root and "pyvenv.cfg" in entries) or self.is_private(folder, project):
                continue
            if ".git" in entries or ".gitignore" in entries:
                rules = rules_within(folder, rules)
            for name, entry in entries.items():
                if entry.is_dir(follow_symlinks=False):
                    if name not in _NEVER_ENTERED and not is_ignored(rules, entry.path, True):
                        waiting.append((entry.path, top, project, rules))
                elif self._wants(name) and not is_ignored(rules, entry.path, False):
                    yield from self._file(entry.path, top, project)

    def _entries(self, folder: str) -> dict[str, os.DirEntry[str]]:
        try:
            return {entry.name: entry for entry in os.scandir(folder)}
        except OSError:
            self.skipped["unreadable"] += 1
            return {}

    def _file(self, path: str, top: str, project: str) -> Iterator[File]:
        try:
            status = os.lstat(path)
        except FileNotFoundError:
            return
        except OSError:
            self.skipped["unreadable"] += 1
            return
        if stat.S_ISREG(status.st_mode):
            yield File(path, top, project, version_from(status))


def read_file(path: str, max_bytes: int) -> str:
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
            data = file.read(max_bytes + 1)
    except OSError:
        raise Skipped("unreadable") from None
    if len(data) > max_bytes:
        raise Skipped("oversized")
    try:
        return parse_text(data, path)
    except NotText as error:
        raise Skipped("binary" if b"\0" in data else "misencoded") from error


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(os.path.join(folder, ""))


def shown_path(path: str, folder: str) -> str:
    """Relative, within the checkout in which the reader works."""
    here = real_path(folder)
    is_near = folder and is_within(path, key(checkout_of(here) or here))
    return one_line(os.path.relpath(path, key(here)) if is_near else path)


def real_path(typed: str | os.PathLike[str]) -> str:
    return os.path.realpath(os.path.expanduser(typed))


def key(path: str) -> str:
    """A path as SQLite can hold it. Names that are not UTF-8 stay apart."""
    return path if path.isascii() else os.fsencode(path).decode(errors="backslashreplace")
