"""Which project a folder belongs to. Reads git's files, so git need not be installed.

Hooks load this, so it does without pathlib.
"""

import os
import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path
    from typing import Any

GLOBAL = ""


class Checkout:
    """A repository as it is found on disk. Raises `OSError` if its `.git` cannot be read."""

    def __init__(self, top: str) -> None:
        git = _git_folder(top)
        if git is None:
            raise FileNotFoundError(2, "it leads nowhere", f"{top}/.git")
        parent, name = os.path.split(git)
        self.git = git
        # The same for all of its worktrees.
        self.folder = parent if name == ".git" else git
        self.name = _remote(_read(git, "config")) or self.folder
        # Follows the repository through a move or a new remote, and differs in any other clone.
        try:
            self.stamp = f"{os.stat(git).st_ino}-{os.stat(f'{git}/description').st_mtime_ns}"
        except OSError:
            self.stamp = ""


class KnownProjects:
    """Says which project a folder belongs to, given the repositories that were seen before."""

    def __init__(self, saved: "dict[str, Any]") -> None:
        # By folder: its `project`, and its `name`, `stamp` and `root` commit when last seen.
        self.checkouts: dict[str, dict[str, str]] = saved.get("checkouts", {})
        # The folder of each worktree's repository.
        self.worktrees: dict[str, str] = saved.get("worktrees", {})
        # The names that the user has joined to another project.
        self.joined: dict[str, str] = saved.get("joined", {})

    def project_of(self, folder: "str | Path") -> str:
        """A repository's remote, else the repository's folder, else the folder itself."""
        if not os.path.isabs(folder) or "\0" in str(folder):
            return str(folder)
        path = os.path.realpath(folder)
        try:
            if found := self.checkout_at(path):
                return self._project_of(found)
            top = self._top_of(path)
            is_lost = not os.path.isdir(top)  # or somebody has put something else there
        except OSError:
            is_lost = True
        known = self.checkouts.get(self.repository_at(path)) if is_lost else None
        return known["project"] if known else self.joined.get(path, path)

    def checkout_at(self, path: str) -> Checkout | None:
        """The repository that holds a folder, or held it until the folder was removed."""
        top = self._top_of(path)
        if not top or not os.path.lexists(f"{top}/.git"):
            return None
        # A home that is a repository holds everybody's deleted clones.
        if top == os.path.realpath(os.path.expanduser("~")) and not os.path.isdir(path):
            return None
        return Checkout(top)

    def repository_at(self, path: str) -> str:
        """The folder of the repository that holds or held a path, or nothing."""
        top = self._top_of(path)
        return self.worktrees.get(top, top)

    def project_named(self, remote: str) -> str:
        real = without_ssh_alias(remote)
        return self.joined.get(real, real)

    def has_left(self, folder: str, found: Checkout) -> bool:
        """Whether a later clone has got another remote, as a copy does that starts new work."""
        name = self.checkouts[folder]["name"]
        first = next(iter(self.living_clones(name, folder)), folder)
        return first != folder and name.partition("/")[2] != found.name.partition("/")[2]

    def living_clones(self, name: str, *more: str) -> list[str]:
        """The folders last seen under a name, from the oldest. `more` count even if gone."""
        named = (folder for folder, one in self.checkouts.items() if one["name"] == name)
        return [folder for folder in named if folder in more or os.path.isdir(f"{folder}/.git")]

    def _top_of(self, path: str) -> str:
        if path in self.checkouts or path in self.worktrees or os.path.lexists(f"{path}/.git"):
            return path
        parent = os.path.dirname(path)
        return "" if parent == path else self._top_of(parent)

    def _project_of(self, found: Checkout) -> str:
        here = self.checkouts.get(found.folder)
        if here and here["name"] == found.name != found.folder:
            return here["project"]
        for folder, known in self.checkouts.items():  # it was moved, or has another remote
            if found.stamp and known["stamp"] == found.stamp and not self.has_left(folder, found):
                return known["project"]
        real = without_ssh_alias(found.name)
        name = (
            real if any(one["project"] == real for one in self.checkouts.values()) else found.name
        )
        return self.joined.get(name, name)


def name_of(folder: "str | Path") -> str:
    """What a folder's project would be called if it had never been seen."""
    return KnownProjects({}).project_of(folder)


def without_ssh_alias(name: str) -> str:
    """`github-work/ana/shop` is `github.com/ana/shop`, if the user's SSH settings say so."""
    host, slash, path = name.partition("/")
    try:
        settings = _read(os.path.expanduser("~/.ssh"), "config").lower() if host else ""
    except OSError:
        return name
    if host not in settings:
        return name
    for section in re.split(r"(?m)^\s*host[\s=]+", settings)[1:]:
        real = re.search(r"(?m)^\s*hostname[\s=]+([\w.-]+)\s*$", section)
        if real and host in section.partition("\n")[0].split():
            # A real host may be reached under another name too, and HTTPS would not follow that.
            is_alias = not re.search(r"\.[a-z]+$", host) or host.endswith(f".{real[1]}")
            return real[1].removeprefix("ssh.") + slash + path if is_alias else name
    return name


def as_folder(typed: str | os.PathLike[str]) -> str:
    return os.path.abspath(os.path.expanduser(typed))


def project_folder(typed: str) -> str:
    """A mistyped folder would hide what is stored from the project that it was meant for."""
    if not os.path.isdir(folder := os.path.expanduser(typed)):
        from total_recall.core.errors import BadUsage

        raise BadUsage(f"--project is {typed!r}, which is no folder; give the project's folder")
    return folder


def checkout_of(path: "str | Path") -> str:
    """The top folder of the working tree that holds a path, or nothing."""
    path = str(path)
    if os.path.exists(os.path.join(path, ".git")):
        return path
    parent = os.path.dirname(path)
    return "" if parent == path else checkout_of(parent)


def git_head(folder: str) -> str:
    """The file that names the branch of the working tree that holds a folder, or nothing."""
    top = checkout_of(folder)
    git = os.path.join(top, ".git")
    if top and os.path.isfile(git):
        git = os.path.join(top, _read(top, ".git").removeprefix("gitdir:").strip())
    return top and os.path.join(git, "HEAD")


def branch_at(folder: str) -> str:
    head = git_head(folder)
    return _read(*os.path.split(head)).partition("ref: refs/heads/")[2].strip() if head else ""


def common_git_folder(folder: "Path") -> "Path | None":
    """The git folder that all worktrees of a repository share."""
    found = _git_folder(str(folder))
    return None if found is None else type(folder)(found)


def _git_folder(folder: str) -> str | None:
    git = os.path.join(folder, ".git")
    if os.path.isfile(git):
        git = os.path.join(folder, _read(folder, ".git").removeprefix("gitdir:").strip())
        if not os.path.isdir(git):
            return None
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
    remotes = dict(re.findall(r'\[remote "([^"]+)"\][^\[]*?\burl\s*=\s*(\S+)', config))
    return remote_name(remotes.get("origin") or next(iter(remotes.values()), ""))


def remote_name(url: str) -> str:
    """`host/owner/name`, the same over SSH and HTTPS, and without any password."""
    match = re.fullmatch(
        r"(?:[\w+]+://)?(?:[^/]*@)?([\w-][\w.-]*)(?::\d+/|[:/])(?!/)(.+?)(?:\.git)?/?", url
    )
    return f"{match[1]}/{match[2]}".lower() if match and ":" in url else ""
