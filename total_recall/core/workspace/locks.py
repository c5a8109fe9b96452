"""Locks that the operating system releases when their process ends."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from total_recall.core.workspace.disk import open_private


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
