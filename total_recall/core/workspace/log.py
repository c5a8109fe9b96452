"""One rotating log per command. `logging` is slow to load, and cannot rotate across processes."""

import contextlib
from pathlib import Path

from total_recall.core import limits
from total_recall.core.clock import now, stamp
from total_recall.core.workspace.disk import open_private


def write_log(folder: Path, name: str, text: str) -> None:
    """`text` must be redacted. A log that cannot be written never stops the work."""
    path = folder / f"{name}.log"
    with contextlib.suppress(OSError):
        with open(path, "a", encoding="utf-8", errors="replace", opener=open_private) as file:
            file.write(f"[{stamp(now())}] [{name}] {text}\n")
            is_full = file.tell() > limits.LOG_BYTES
        if is_full:
            _rotate(path)


def _rotate(path: Path) -> None:
    names = [
        path,
        *(path.with_name(f"{path.name}.{number}") for number in range(1, limits.OLDER_LOGS + 1)),
    ]
    for number in reversed(range(limits.OLDER_LOGS)):
        with contextlib.suppress(FileNotFoundError):
            names[number].replace(names[number + 1])
