"""What a session has been told, as checksums: a forgotten memory leaves no word here."""

import os
import time

from total_recall.context.hooks.tasks import try_lock
from total_recall.core import limits
from total_recall.core.workspace import files

_SEARCHED_BYTES = 16 * 2**20


class Session:
    """A set of marks. A session without an id remembers nothing."""

    def __init__(self, root: str, *names: str) -> None:
        self._path = f"{_folder(root)}/{files.checksum(repr(names))}" if any(names[1:]) else ""
        self._saved: set[str] = set()
        self.marks: set[str] = set()
        # Cursor may send one event twice at once, of which one should be answered.
        self.is_ours = True

    def __enter__(self) -> "Session":
        if self._path:
            self._file = open(self._path, "a+b", opener=files.open_private)
            self.is_ours = try_lock(self._file.fileno())
            self._file.seek(0)
            self._saved = set(self._file.read().decode(errors="replace").split())
            self.marks = set(self._saved)
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if self._path:
            with self._file:
                if self.is_ours and failure is None and self.marks != self._saved:
                    self._file.truncate(0)
                    self._file.write("\n".join(self.marks).encode())

    def finds_new(self, sign: bytes, transcript: str) -> bool:
        """Whether the transcript has gained `sign` since the last look."""
        place = next((mark for mark in self.marks if mark.startswith("read@")), "")
        if not os.path.isfile(transcript):
            return False
        with open(transcript, "rb") as file:
            size = file.seek(0, os.SEEK_END)
            file.seek(max(int(place[5:] or size), size - _SEARCHED_BYTES))
            self.marks = (self.marks - {place}) | {f"read@{size}"}
            return sign in file.read()

    def flag(self, name: str, is_set: bool) -> None:
        (self.marks.add if is_set else self.marks.discard)(name)


def drop_old_sessions(root: str) -> None:
    for name in files.names_in(_folder(root)):
        path = f"{_folder(root)}/{name}"
        if time.time() - os.path.getmtime(path) > limits.SESSION_KEPT_SECONDS:
            files.remove(path)


def _folder(root: str) -> str:
    return f"{root}/memory/state/hooks/sessions"
