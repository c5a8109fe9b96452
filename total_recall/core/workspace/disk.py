"""Durable writes and locks. What we create is private to its owner, unless it is `shared`.

The operating system releases a lock when its process ends.
"""

import contextlib
import fcntl
import os
import sys
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path
from typing import BinaryIO

from total_recall.core.errors import Failure
from total_recall.core.text.encoding import is_plain_utf8

_PATIENCE_SECONDS = 2


def make_folder(folder: Path) -> None:
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(0o700, exist_ok=True)
        _sync(folder.parent)


def open_private(path: str | Path, flags: int) -> int:
    """An opener for `open`."""
    if flags & os.O_CREAT:
        make_folder(Path(path).parent)
    return os.open(path, flags, 0o600)


def append(path: Path, data: bytes) -> None:
    """Durable only after `sync`, which is much quicker once for many files."""
    with _naming(path), open(path, "ab", buffering=0, opener=open_private) as file:
        start, written = file.tell(), 0
        try:
            while written < len(data):
                written += file.write(data[written:])
        except OSError:
            # A full disk takes part of a line. Take it back, unless somebody has written after it.
            if os.fstat(file.fileno()).st_size == start + written:
                file.truncate(start)
            raise


def sync(paths: Collection[Path]) -> None:
    for path in (*paths, *{path.parent for path in paths}):
        with contextlib.suppress(FileNotFoundError):
            _sync(path)


def append_lines(path: Path, data: bytes) -> None:
    """Append on a new line, even after a line that somebody left unfinished."""
    if not data:
        return
    with contextlib.suppress(OSError), path.open("rb") as file:
        file.seek(-1, os.SEEK_END)
        if file.read() != b"\n" and not data.startswith(b"\n") and not data.startswith(b"\r\n"):
            data = b"\n" + data
    append(path, data)


def is_executable(path: Path) -> bool:
    return bool(path.stat().st_mode & 0o100)


def replace(
    path: Path,
    data: bytes | Iterable[bytes],
    *,
    shared: bool = False,
    executable: bool | None = None,
    unless: Callable[[], bool] = lambda: False,
) -> bool:
    """Swap in a file's new content, keeping its mode and any symbolic link to it.

    `unless` is asked at the last moment. Returns whether the swap was made.
    """
    path = Path(os.path.realpath(path))
    discard_staged(path)  # in somebody's repository it could be a link
    if shared:
        path.parent.mkdir(parents=True, exist_ok=True)
    with _naming(path):
        try:
            _stage(path, [data] if isinstance(data, bytes) else data, shared, executable)
            if unless():
                return False
            os.replace(staged(path), path)
        finally:
            discard_staged(path)
    _sync(path.parent)
    return True


def staged(path: Path) -> Path:
    """Where `replace` writes first. It stays there if the process is killed."""
    return path.with_name(f".{path.name}.new")


def discard_staged(path: Path) -> None:
    with contextlib.suppress(FileNotFoundError, NotADirectoryError):
        staged(path).unlink()


def remove(path: Path) -> None:
    with contextlib.suppress(FileNotFoundError):
        path.unlink()
        _sync(path.parent)


def _stage(path: Path, parts: Iterable[bytes], shared: bool, executable: bool | None) -> None:
    try:
        mode = path.stat().st_mode & 0o7777
    except FileNotFoundError:
        mode = None
    with open(staged(path), "wb", opener=None if shared and not mode else open_private) as file:
        if executable is not None:  # whoever may read a program may run it
            mode = (mode or os.fstat(file.fileno()).st_mode) & 0o666
            mode |= (mode & 0o444) >> 2 if executable else 0
        if mode is not None:
            os.fchmod(file.fileno(), mode)
        for part in parts:
            file.write(part)
        file.flush()
        _flush(file.fileno())


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        with _naming(path):
            _flush(descriptor)
    finally:
        os.close(descriptor)


def _flush(descriptor: int) -> None:
    """On macOS `fsync` stops at the drive's cache, and some file systems have nothing more."""
    if hasattr(fcntl, "F_FULLFSYNC"):
        with contextlib.suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


@contextlib.contextmanager
def _naming(path: Path) -> Iterator[None]:
    """The error of a write or an fsync does not say which file it is about."""
    try:
        yield
    except OSError as error:
        error.filename = error.filename or str(path)
        raise


@contextmanager
def locked(path: Path, *, wait: bool = True) -> Iterator[bool]:
    """Yield whether the lock is held. It is false only if `wait` is."""
    with open(path, "ab", opener=open_private) as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            held = True
        except BlockingIOError:
            held = False
        yield held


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
            _flush(file.fileno())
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


def missing_parts(path: Path) -> int:
    """How many of a path's last parts a write would create: 1 for the file, more with folders."""
    return len(list(takewhile(lambda part: not os.path.lexists(part), (path, *path.parents))))


def remove_created_folders(path: Path, created_parts: int) -> None:
    """Those that were made for a file which is gone again, as far as they are empty."""
    with contextlib.suppress(OSError):
        for folder in path.parents[: max(created_parts - 1, 0)]:
            folder.rmdir()
