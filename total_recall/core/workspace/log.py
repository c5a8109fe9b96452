"""One rotating log per command. `logging` is slow to load, and cannot rotate across processes."""

import contextlib
from pathlib import Path

from total_recall.core.clock import now, stamp
from total_recall.core.workspace.disk import open_private

MAX_BYTES = 2**20
KEPT = 3


def write_log(folder: Path, name: str, text: str) -> None:
    """`text` must be redacted. A log that cannot be written never stops the work."""
    path = folder / f"{name}.log"
    with contextlib.suppress(OSError):
        with open(path, "a", encoding="utf-8", errors="replace", opener=open_private) as file:
            file.write(f"[{stamp(now())}] [{name}] {text}\n")
            is_full = file.tell() > MAX_BYTES
        if is_full:
            _rotate(path)


def _rotate(path: Path) -> None:
    names = [path, *(path.with_name(f"{path.name}.{number}") for number in range(1, KEPT + 1))]
    for number in reversed(range(KEPT)):
        with contextlib.suppress(FileNotFoundError):
            names[number].replace(names[number + 1])
