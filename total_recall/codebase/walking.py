"""Finds the files under a root without opening them, by git's ignore rules."""

import os
import re
import sqlite3
import stat
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase, translate
from pathlib import Path
from typing import NamedTuple

from total_recall.core.text.display import one_line
from total_recall.core.text.encoding import NotText, parse_text, read_leniently
from total_recall.core.workspace.files import version_from
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.privacy import excluded_patterns, is_excluded
from total_recall.core.workspace.projects import checkout_of, common_git_folder, name_of
from total_recall.store.search.conditions import Condition

_CLASSES = {
    "alpha": "a-zA-Z",
    "alnum": "a-zA-Z0-9",
    "digit": "0-9",
    "lower": "a-z",
    "upper": "A-Z",
    "space": " \t",
}

_NEVER_ENTERED = frozenset((".git", ".hg", ".svn", "node_modules"))


class _Rule(NamedTuple):
    globs: list[str]  # one for each part of a path
    ignores: bool
    folders_only: bool


class IgnoreFile:
    def __init__(self, folder: str, text: str) -> None:
        self._start = len(os.path.join(folder, ""))
        self._rules = [rule for line in reversed(text.split("\n")) if (rule := _rule(line))]
        # Most names match no rule, and one search shows that.
        self._names = re.compile("|".join(translate(rule.globs[-1]) for rule in self._rules))

    def verdict(self, path: str, is_folder: bool) -> bool | None:
        """None if no rule is about this path."""
        parts = path[self._start :].split("/")
        if self._names.match(parts[-1]):
            for rule in self._rules:
                if (is_folder or not rule.folders_only) and _matches(rule.globs, parts):
                    return rule.ignores
        return None


# The nearest file comes first, and has the last word.
Rules = tuple[IgnoreFile, ...]


def _is_ignored(rules: Rules, path: str, is_folder: bool) -> bool:
    verdicts = (file.verdict(path, is_folder) for file in rules)
    return next((verdict for verdict in verdicts if verdict is not None), False)


def _rules_within(folder: str, outer: Rules) -> Rules:
    """The rules for a folder's entries. A repository starts afresh."""
    if os.path.exists(f"{folder}/.git"):
        git = common_git_folder(Path(folder))
        outer = _read(folder, f"{git}/info/exclude") if git else ()
    return _read(folder, f"{folder}/.gitignore") + outer


def _rules_above(folder: str, top: str) -> Rules:
    """What a folder inherits from `top` down. Nothing, if that would hide the folder itself."""
    rules: Rules = ()
    for name in Path(folder).relative_to(top).parts:
        rules = _rules_within(top, rules)
        top = os.path.join(top, name)
        if _is_ignored(rules, top, True):
            rules = ()
    return rules


def _read(folder: str, path: str) -> Rules:
    with suppress(OSError):
        if os.path.isfile(path) and not os.path.islink(path):
            return (IgnoreFile(folder, read_leniently(Path(path))),)
    return ()


def _rule(line: str) -> _Rule | None:
    line = line.rstrip(" ") + (" " if line.rstrip(" ").endswith("\\") else "")
    pattern = line.removeprefix("!").removesuffix("/")
    if not pattern or line.startswith("#"):
        return None
    globs = [_glob(part) for part in pattern.removeprefix("/").split("/")]
    if any(glob.rfind("[") > glob.rfind("]") for glob in globs):
        return None  # for git, a bracket that is never closed matches nothing
    if "/" not in pattern:
        globs.insert(0, "**")
    if globs[-1] == "**":  # all that is inside, but not the folder
        globs.append("*")
    return _Rule(globs, not line.startswith("!"), line.endswith("/"))


def _glob(part: str) -> str:
    """Git's spelling as fnmatch wants it."""
    part = re.sub(r"\[:(\w+):\]", lambda match: _CLASSES.get(match[1], ""), part)
    part = part.replace("[^", "[!")
    return re.sub(r"\\(.)", lambda match: f"[{match[1]}]" if match[1] in "*?[" else match[1], part)


def _matches(globs: Sequence[str], parts: Sequence[str]) -> bool:
    reached = {0}  # how many parts the globs so far can have used up
    for glob in globs:
        if glob == "**":
            reached = set(range(min(reached), len(parts) + 1))
        else:
            reached = {n + 1 for n in reached if n < len(parts) and fnmatchcase(parts[n], glob)}
        if not reached:
            return False
    return len(parts) in reached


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

    def files(self, root: str, top: str) -> list[File]:
        project = self._known.project_of(top)
        if not os.path.isdir(root):
            is_hidden = is_excluded(os.path.dirname(root), project, self._excluded)
            return [] if is_hidden else list(self._file(root, top, project))
        inherited = _rules_above(root, top)
        found = list(self._walk(root, top, project, inherited))
        # A rule like `vendor/*` leaves the folder that was named, and hides all that is in it.
        return found if found or not inherited else list(self._walk(root, top, project, ()))

    def _walk(self, root: str, top: str, project: str, rules: Rules) -> Iterator[File]:
        waiting = [(root, top, project, rules)]
        while waiting:
            folder, top, project, rules = waiting.pop()
            try:
                entries = {entry.name: entry for entry in os.scandir(folder)}
            except OSError:
                self.skipped["unreadable"] += 1
                continue
            if folder != root and ".git" in entries:
                outer, top, project = project, folder, self._known.project_of(folder)
                if project == outer:  # a worktree would double everything
                    continue
            is_environment = folder != root and "pyvenv.cfg" in entries
            if is_environment or is_excluded(folder, project, self._excluded):
                continue
            if ".git" in entries or ".gitignore" in entries:
                rules = _rules_within(folder, rules)
            for name, entry in entries.items():
                if entry.is_dir(follow_symlinks=False):
                    if name not in _NEVER_ENTERED and not _is_ignored(rules, entry.path, True):
                        waiting.append((entry.path, top, project, rules))
                elif self._wants(name) and not _is_ignored(rules, entry.path, False):
                    yield from self._file(entry.path, top, project)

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


def under(path: str) -> Condition:
    inside = "path = ? OR path > ? || '/' AND path < ? || '0'"  # "0" comes right after "/"
    return Condition(inside, [key(path).rstrip("/")] * 3)


def tops_near(db: sqlite3.Connection, folder: str) -> list[str]:
    """The values of `files.top` that someone who works in a folder means. There may be none.

    They are the nearest one around the folder and those inside it, else the project's others.
    """
    here = checkout_of(real_path(folder)) or real_path(folder)
    tops = [top for (top,) in db.execute("SELECT DISTINCT top FROM files ORDER BY top")]
    around = [top for top in tops if is_within(key(here), top) and not checkout_of(here)][-1:]
    inside = [top for top in tops if is_within(top, key(here))]
    return sorted({*around, *inside}) or tops_of(db, name_of(here))


def tops_of(db: sqlite3.Connection, project: str) -> list[str]:
    """One checkout of a project, since several would give everything twice."""
    rows = db.execute("SELECT DISTINCT top FROM files WHERE project = ?", [key(project)])
    tops = [top for (top,) in rows]
    return sorted(tops, key=lambda top: (not os.path.isdir(f"{top}/.git"), top))[:1]
