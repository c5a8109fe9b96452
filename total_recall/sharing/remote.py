"""The private git remote, through a shallow clone that is ours alone."""

import os
import shutil
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from total_recall.errors import BadUsage
from total_recall.outside.programs import run_program
from total_recall.sharing.records import Records, read_lines
from total_recall.text.redact import redact
from total_recall.workspace import disk
from total_recall.workspace.home import Workspace
from total_recall.workspace.records import Record, to_jsonl

BRANCH = "refs/heads/total-recall"

_OPTIONS = {
    "user.name": "total-recall",
    "user.email": "total-recall@localhost",
    "commit.gpgsign": "false",
    "core.autocrlf": "false",
    "core.symlinks": "false",
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "false",
    "gc.autoDetach": "false",
}
_NO_PROMPTS = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
}
# Inside a git hook, other variables of git would point it at the user's repository.
_KEPT = ("GIT_SSH", "GIT_SSL", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_EXEC_PATH")


def as_address(typed: str) -> str:
    """What means the same from any folder, and may be stored."""
    if redact(typed) != typed:
        raise BadUsage("the address holds a secret; use an SSH key or git's credential helper")
    is_folder = ":" not in typed.partition("/")[0]
    return os.path.abspath(os.path.expanduser(typed)) if is_folder else typed


def run_git(*arguments: str, folder: Path, seconds: float) -> str:
    """With no hook and no prompt."""
    variables = _NO_PROMPTS | {
        name: value
        for name, value in os.environ.items()
        if name not in _NO_PROMPTS and (not name.startswith("GIT_") or name.startswith(_KEPT))
    }
    options = (part for name, value in _OPTIONS.items() for part in ("-c", f"{name}={value}"))
    return run_program(["git", *options, *arguments], variables, seconds=seconds, folder=folder)


class Remote:
    def __init__(self, workspace: Workspace, address: str, clone: Path) -> None:
        self._address = address
        self._clone = clone
        self._unkept = clone / ".git" / "unkept"
        self._seconds = workspace.settings.sharing.timeout_seconds

    def head(self) -> str:
        """The latest commit, or nothing before the first push."""
        listed = self._run("ls-remote", "--", self._address, BRANCH, folder=Path(os.sep))
        return "".join(listed.split()[:1])

    def fetch(self, head: str) -> None:
        """Until `keep_clone`, the clone counts as holding something forgotten."""
        if not head:
            shutil.rmtree(self._clone, ignore_errors=True)
        self.drop_unkept_clone()
        if not (self._clone / ".git" / "HEAD").exists():
            disk.make_folder(self._clone)
            self._git("init", "--quiet", "--template=")
        self._unkept.touch()
        if head:
            self._git("fetch", "--quiet", "--depth=1", "--no-tags", "--", self._address, BRANCH)
            self._git("checkout", "--quiet", "--force", "--detach", "FETCH_HEAD")

    def lines(self, problems: list[str]) -> Iterator[tuple[str, Record]]:
        for path in self._files():
            yield from read_lines(path, problems)

    def push(self, header: Record, records: Records) -> str:
        """On top of what was fetched, so it fails if another machine has pushed since."""
        files = defaultdict(list, {"format": [header]})
        for record in records.values():
            files[_file_name(record)].append(record)
        was_kept = not self._unkept.exists()
        self._unkept.touch()  # files that were never pushed must not pass for the remote's
        for path in self._files():
            path.unlink()
        for name, lines in files.items():
            (self._clone / f"{name}.jsonl").write_text(to_jsonl(lines), "utf-8", "replace")
        self._git("add", "--all", "--force")
        self._git("commit", "--quiet", "--message", f"Revision {header['revision']}")
        self._git("push", "--quiet", "--no-signed", "--", self._address, f"HEAD:{BRANCH}")
        if was_kept:
            self.keep_clone()
        return self._git("rev-parse", "HEAD").strip()

    def keep_clone(self) -> None:
        self._unkept.unlink()

    def drop_unkept_clone(self) -> None:
        """Also one that a killed git has left locked."""
        if self._unkept.exists() or any(self._unkept.parent.glob("*.lock")):
            shutil.rmtree(self._clone, ignore_errors=True)

    def _files(self) -> list[Path]:
        return sorted(path for path in self._clone.glob("*.jsonl") if path.is_file())

    def _git(self, *arguments: str) -> str:
        # Named, or a damaged clone would lead git to a repository around the workspace.
        return self._run("--git-dir=.git", "--work-tree=.", *arguments, folder=self._clone)

    def _run(self, *arguments: str, folder: Path) -> str:
        return run_git(*arguments, folder=folder, seconds=self._seconds)


def _file_name(record: Record) -> str:
    """Messages go by day, so that no file grows without end."""
    kind: str = record["kind"]
    return f"message-{record['timestamp'][:10]}" if kind == "message" else kind
