"""The transcripts that `watch` follows: where to listen, and how much was written."""

import contextlib
import os
from collections.abc import Sequence
from pathlib import Path

from total_recall.agents.transcripts import stores
from total_recall.core.errors import BadUsage
from total_recall.core.workspace.home import Workspace
from total_recall.store.capture.sources import Cursors, absolute, given_files, stored_files

# Enough to pass any sensible threshold.
_COUNTED_BYTES = 8 * 2**20


class Transcripts:
    """Those in `paths`, or else those of every host. None of them need exist yet."""

    def __init__(self, workspace: Workspace, paths: Sequence[Path]) -> None:
        self._workspace = workspace
        self._given = [Path(absolute(path)) for path in paths]
        files = self._files()
        self._unread = Cursors(workspace).unread(files)
        self._sizes = {path: _size(path) for path in files}

    def given(self) -> list[Path]:
        """The given paths that exist now."""
        return [path for path in self._given if path.exists()]

    def places(self) -> dict[str, int]:
        """What to listen to, each with its inode: a watch dies with the file that it was put on."""
        roots = self._given or [root for store in stores(self._workspace) for root in store.roots]
        places = {}
        for path in (f"{root}{ending}" for root in roots for ending in ("", "-wal")):
            with contextlib.suppress(OSError):
                places[path] = os.stat(path).st_ino
        return places

    def new_lines(self) -> int:
        """Since the last call. The observer's own test of change decides, so reading is none."""
        before, self._unread = self._unread, Cursors(self._workspace).unread(self._files())
        return sum(self._count(path) for path, _ in self._unread.items() - before.items())

    def _files(self) -> list[str]:
        if not self._given:
            return list(stored_files(self._workspace).files)
        layout = self._workspace.paths
        own = (f"{layout.memory}{os.sep}", f"{layout.logs}{os.sep}")
        try:
            return [path for path in given_files(self.given()) if not path.startswith(own)]
        except (BadUsage, OSError):  # the observer will say what is wrong
            return []

    def _count(self, path: str) -> int:
        """A change to a database, or a rewrite, counts as one line."""
        start, self._sizes[path] = self._sizes.get(path, 0), _size(path)
        if path.endswith(".jsonl"):
            with contextlib.suppress(OSError), open(path, "rb") as file:
                file.seek(start)
                return max(1, file.read(_COUNTED_BYTES).count(b"\n"))
        return 1


def _size(path: str) -> int:
    try:
        return os.path.getsize(path)
    except OSError:
        return 0
