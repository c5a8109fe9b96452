"""A file that we are about to replace, and that a person or `>>` may be writing meanwhile."""

import contextlib
import fcntl
import os
import sys
import time
from pathlib import Path
from typing import BinaryIO

from total_recall.core.errors import Failure
from total_recall.core.text.encoding import is_plain_utf8

_PATIENCE_SECONDS = 2


class Original(contextlib.ExitStack):
    """It is held open, so that what is written to it after the swap can still be read."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path = path
        self._file: BinaryIO | None = None
        with contextlib.suppress(FileNotFoundError):
            self._file = self.enter_context(path.open("rb"))
        self.data = self._file.read() if self._file else None

    def was_saved_over(self) -> bool:
        """Whether the path leads to another file by now, as after most editors' saves."""
        try:
            found = self._path.stat()
        except FileNotFoundError:
            return self._file is not None
        return not (self._file and os.path.samestat(found, os.fstat(self._file.fileno())))

    def shrink(self, wanted: bytes) -> bool:
        """Write over what was read, if another program holds the file open. Returns whether it did.

        A blank line makes up the length, so whatever the program adds meanwhile stays in its place.
        """
        room = len(self.data or b"") - len(wanted)
        if not self._file or room <= 0 or not is_plain_utf8(self.data or b""):
            return False
        if not _is_held_open(self._path, self._file):
            return False
        with self._path.open("r+b") as file:
            file.write(b" " * (room - 1) + b"\n" + wanted)
            file.flush()
            os.fsync(file.fileno())
        return True

    def last_data(self) -> bytes | None:
        """After the swap: what it holds once those who had it open have finished."""
        if not self._file:
            return None
        # NFS seems to have writers for other reasons too, but keeps a name for a file that is open.
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while (
            _has_writer(self._file)
            and not os.fstat(self._file.fileno()).st_nlink
            and time.monotonic() < deadline
        ):
            time.sleep(0.005)
        self._file.seek(0)
        return self._file.read()


def _is_held_open(path: Path, file: BinaryIO) -> bool:
    if sys.platform == "linux":
        return _has_writer(file)
    from total_recall.core.outside.programs import run_program

    try:  # it lists us too
        variables = {"PATH": "/usr/sbin:/usr/bin"}
        return len(run_program(["lsof", "-t", "--", str(path)], variables, seconds=10).split()) > 1
    except (Failure, OSError):
        return True


def _has_writer(file: BinaryIO) -> bool:
    """Only Linux tells: it refuses a read lease on a file that is open for writing."""
    if sys.platform == "linux":
        import signal

        try:
            # A lease that is broken sends a signal, and the usual one would end us.
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_UNLCK)
        except OSError as error:
            return isinstance(error, BlockingIOError)
    return False
