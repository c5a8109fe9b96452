"""The private git remote, through a shallow clone that is ours alone."""

import os
import re
import shutil
from collections import defaultdict
from collections.abc import Container, Iterator
from pathlib import Path

from total_recall.core.clock import DAY
from total_recall.core.outside.programs import run_git
from total_recall.core.workspace import disk
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record, to_jsonl
from total_recall.store.export_format import UNDATED, Records, day_in, read_lines

BRANCH = "refs/heads/total-recall"


class Remote:
    def __init__(self, workspace: Workspace, address: str, clone: Path) -> None:
        self._address = address
        self._clone = clone
        self._unkept = clone / ".git" / "unkept"
        self._header = clone / "format.jsonl"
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

    def header(self) -> Record:
        lines = read_lines(self._header, []) if self._header.is_file() else ()
        return next((line for _, line in lines if line.get("kind") == "format"), {})

    def versions(self) -> dict[str, str]:
        """For each day, a text that changes whenever one of its files does."""
        versions: dict[str, str] = defaultdict(str)
        for entry in filter(None, self._git("ls-files", "--stage", "-z").split("\0")):
            versions[_day_of_file(entry.partition("\t")[2])] += entry
        return versions

    def lines(self, days: Container[str], problems: list[str]) -> Iterator[tuple[str, Record]]:
        for path in self._files():
            day = _day_of_file(path.name)
            for place, record in read_lines(path, problems) if day in days else ():
                if day in (UNDATED, day_in(record)):
                    yield place, record
                else:
                    problems.append(f"{place} was skipped: it is not of that day")

    def push(self, header: Record, records: Records, kept_days: Container[str]) -> str:
        """On top of what was fetched, so it fails if another machine has pushed since."""
        was_kept = not self._unkept.exists()
        self._unkept.touch()  # files that were never pushed must not pass for the remote's
        for path in self._files():
            if _day_of_file(path.name) not in kept_days:
                path.unlink()
        self._header.write_text(to_jsonl([header]), "utf-8", "replace")
        for day in records.days():
            files = defaultdict(list)
            for record in records.of_day(day):
                files[_file_name(record["kind"], day)].append(record)
            for name, lines in files.items():
                (self._clone / name).write_text(to_jsonl(lines), "utf-8", "replace")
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


def _file_name(kind: str, day: str) -> str:
    """By day where there is one, so that no file grows without end."""
    return f"{kind}.jsonl" if day == UNDATED else f"{kind}-{day}.jsonl"


def _day_of_file(name: str) -> str:
    dated = re.fullmatch(rf"[a-z]+-({DAY})\.jsonl", name, re.ASCII)
    return dated[1] if dated else UNDATED
