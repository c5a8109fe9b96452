"""Durable writes. What we create is private to its owner, unless it is `shared`."""

import contextlib
import os
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path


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
        os.fsync(file.fileno())


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        with _naming(path):
            os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextlib.contextmanager
def _naming(path: Path) -> Iterator[None]:
    """The error of a write or an fsync does not say which file it is about."""
    try:
        yield
    except OSError as error:
        error.filename = error.filename or str(path)
        raise
