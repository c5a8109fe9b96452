"""Which transcripts a run looks at, and how far each has been read."""

import json
import os
import re
from collections.abc import Collection, Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from total_recall.agents.folders import files_below
from total_recall.agents.hosts import Host, stores
from total_recall.core.errors import BadUsage, explain
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import Record, parse_record, read_json

DATABASES = (".sqlite", ".vscdb", ".db")

_SKIPPED_FOLDERS = (".git", "node_modules", "tool-results")
_SIDE_FILES = (
    r"\.(?!aider\.chat\.history\.md$).*|.*(?:-wal|-shm|-journal|\.lock|\.meta\.json|\.trajectory.*|\.checkpoint\..*)"
    r"|(?:logs|projects|sessions|sessions-index)\.json"
)
# How a state begins if it is from readers that keep what these do. Any other file is read again.
_MARK = '{"reader":2'
_NANOSECONDS_A_DAY = 86_400 * 10**9


class Sources(NamedTuple):
    # Each file with the host in whose store it lies, or None if the user gave it.
    files: dict[str, Host | None]
    errors: list[str]


def stored_files(workspace: Workspace) -> Sources:
    sources = Sources({}, [])
    for store in stores(workspace, sources.errors.append):
        try:
            sources.files.update(dict.fromkeys(store.files(), store.host))
        except OSError as error:
            sources.errors.append(f"{explain(error)}; check its owner and permissions")
    return sources


def given_files(paths: Iterable[Path]) -> list[str]:
    files: list[str] = []
    for path in map(absolute, paths):
        if os.path.isdir(path):
            files += filter(_may_be_transcript, files_below(path, ("",), _SKIPPED_FOLDERS))
        elif os.path.isfile(path):
            files.append(path)
        elif os.path.exists(path):
            raise BadUsage(f"{path} is neither a file nor a folder; save it to a file first")
        else:
            raise BadUsage(f"{path} does not exist; name a transcript or a folder of them")
    return files


def absolute(path: Path) -> str:
    return os.path.abspath(os.path.expanduser(path))


def _may_be_transcript(path: str) -> bool:
    return not re.fullmatch(_SIDE_FILES, path.rpartition("/")[2])


def in_reading_order(versions: dict[str, str]) -> list[str]:
    """Day by day, so that a commit touches few of the archive's files.

    Databases come last: where a file holds the same message, it says more about it.
    """

    def rank(path: str) -> tuple[bool, int, str]:
        day = int(versions[path].split(":")[1]) // _NANOSECONDS_A_DAY
        return path.endswith(DATABASES), day, path

    return sorted(versions, key=rank)


class Cursors:
    """For each file: its size and time when it was last read, and the state of that reading."""

    def __init__(self, workspace: Workspace, file: Path | None = None) -> None:
        """`file` is for a reader other than the observer."""
        self._file = file or workspace.paths.state / "transcripts.json"
        # A state stays a string until it is needed, which keeps an idle run quick.
        self._saved: dict[str, str] = {
            path: saved for path, saved in read_json(self._file).items() if isinstance(saved, str)
        }
        self._changed = False

    def unread(self, paths: Iterable[str]) -> dict[str, str]:
        """The files that have changed, each with the version that it has now."""
        versions = ((path, _version(path)) for path in paths)
        return {
            path: version
            for path, version in versions
            if version and not self._saved.get(path, "").startswith(version + _MARK)
        }

    def gone(self, present: Collection[str]) -> list[str]:
        return [path for path in self._saved if path not in present and not os.path.exists(path)]

    def state(self, path: str) -> Record:
        saved = self._saved.get(path, "").partition(" ")[2]
        return (saved.startswith(_MARK) and parse_record(saved)) or {}

    def outdated(self, path: str) -> datetime | None:
        """If an earlier reader has read a file: when that file had last changed."""
        version, _, state = self._saved.get(path, "").partition(" ")
        times = re.findall(r"\d{15,19}", version) if not state.startswith(_MARK) else ()
        return datetime.fromtimestamp(max(map(int, times)) / 1e9, UTC) if times else None

    def left_behind(self) -> list[str]:
        return [path for path in self._saved if self.outdated(path) and os.path.isfile(path)]

    def advance(self, path: str, version: str, state: Record) -> None:
        self._saved[path] = version + json.dumps({"reader": 2} | state, separators=(",", ":"))
        self._changed = True

    def drop(self, paths: Iterable[str]) -> None:
        for path in paths:
            self._changed |= self._saved.pop(path, None) is not None

    def save(self, plan: Plan) -> None:
        if self._changed:
            plan.write(self._file, json.dumps(self._saved, indent=0) + "\n")
            self._changed = False


def _version(path: str) -> str:
    """Ends with a space. Empty if the file has vanished.

    Not `version_of`: stored cursors have this form, and any other would reopen every file.
    """
    try:
        status = os.stat(path)
    except FileNotFoundError:
        return ""
    except OSError:
        return "0:0:unreadable "  # reading it will say why
    log = _version(f"{os.path.realpath(path)}-wal").strip() if path.endswith(DATABASES) else ""
    return f"{status.st_size}:{status.st_mtime_ns}:{log} "
