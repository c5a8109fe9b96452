"""Durable writes. What we create is private to its owner, unless it is `shared`."""

import contextlib
import os
from collections.abc import Collection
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
    with open(path, "ab", opener=open_private) as file:
        file.write(data)


def sync(paths: Collection[Path]) -> None:
    for path in (*paths, *{path.parent for path in paths}):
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
    data: bytes,
    *,
    seen: int | None = None,
    shared: bool = False,
    executable: bool | None = None,
) -> None:
    """Swap in a file's new content, keeping its mode and any link to it.

    `seen` is the size that the caller read. What `>>` has added since is carried over.
    """
    path = Path(os.path.realpath(path))
    staged = path.with_name(f".{path.name}.new")
    staged.unlink(missing_ok=True)  # in somebody's repository it could be a link
    if shared:
        path.parent.mkdir(parents=True, exist_ok=True)
    with contextlib.ExitStack() as stack:
        stack.callback(staged.unlink, missing_ok=True)
        old = stack.enter_context(path.open("rb")) if path.exists() else None
        with open(staged, "wb", opener=None if shared and not old else open_private) as file:
            if old:
                os.fchmod(file.fileno(), os.fstat(old.fileno()).st_mode & 0o7777)
            if executable is not None:  # whoever may read a program may run it
                mode = os.fstat(file.fileno()).st_mode & 0o666
                os.fchmod(file.fileno(), mode | (mode & 0o444) >> 2 if executable else mode)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        os.replace(staged, path)
        _sync(path.parent)
        if old and seen is not None:
            old.seek(seen)
            if late := old.read():
                append_lines(path, late)
                sync([path])


def remove(path: Path) -> None:
    with contextlib.suppress(FileNotFoundError):
        path.unlink()
        _sync(path.parent)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
