"""Git's ignore rules.

They are asked about one entry at a time. pathspec also matches all that lies below an entry,
which gets negations wrong during a walk, and loading it takes longer than an idle refresh.
"""

import os
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase, translate
from pathlib import Path
from typing import NamedTuple

from total_recall.core.text.encoding import read_leniently
from total_recall.core.workspace.projects import common_git_folder

_CLASSES = {
    "alpha": "a-zA-Z",
    "alnum": "a-zA-Z0-9",
    "digit": "0-9",
    "lower": "a-z",
    "upper": "A-Z",
    "space": " \t",
}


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


def is_ignored(rules: Rules, path: str, is_folder: bool) -> bool:
    verdicts = (file.verdict(path, is_folder) for file in rules)
    return next((verdict for verdict in verdicts if verdict is not None), False)


def rules_within(folder: str, outer: Rules) -> Rules:
    """The rules for a folder's entries. A repository starts afresh."""
    if os.path.exists(f"{folder}/.git"):
        git = common_git_folder(Path(folder))
        outer = _read(folder, f"{git}/info/exclude") if git else ()
    return _read(folder, f"{folder}/.gitignore") + outer


def rules_above(folder: str, top: str) -> Rules:
    """What a folder inherits from `top` down. Nothing, if that would hide the folder itself."""
    rules: Rules = ()
    for name in Path(folder).relative_to(top).parts:
        rules = rules_within(top, rules)
        top = os.path.join(top, name)
        if is_ignored(rules, top, True):
            rules = ()
    return rules


def _read(folder: str, path: str) -> Rules:
    try:
        return (IgnoreFile(folder, read_leniently(Path(path))),) if _is_plain(path) else ()
    except OSError:
        return ()


def _is_plain(path: str) -> bool:
    return os.path.isfile(path) and not os.path.islink(path)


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
    if "[" in part:
        part = re.sub(r"\[:(\w+):\]", lambda match: _CLASSES.get(match[1], ""), part)
        part = part.replace("[^", "[!")
    if "\\" in part:
        part = re.sub(
            r"\\(.)", lambda match: f"[{match[1]}]" if match[1] in "*?[" else match[1], part
        )
    return part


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
