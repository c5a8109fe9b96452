"""Small private files. None is synced to disk, and losing one does little harm."""

import json
import os
import time
import zlib
from collections.abc import Iterable
from contextlib import suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def now() -> float:
    if not os.environ.get("TOTAL_RECALL_NOW"):
        return time.time()
    from total_recall.core import clock

    return clock.now().timestamp()


def checksum(text: str) -> str:
    """Stands for a text without holding its words."""
    data = text.encode(errors="replace")
    return f"{zlib.crc32(data):08x}{zlib.crc32(data[::-1]):08x}"


def version_from(status: os.stat_result) -> str:
    # The time of change also moves when a tool puts the time of modification back.
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def version_of(path: str | os.PathLike[str]) -> str:
    """A text that differs after any change to the file. Empty if there is no file."""
    try:
        return version_from(os.stat(path))
    except (OSError, ValueError):
        return ""


def size_in(version: str) -> int:
    return int(version.partition(":")[0] or 0)


def versions(paths: Iterable[str | os.PathLike[str]]) -> dict[str, str]:
    return {str(path): version_of(path) for path in paths}


def are_unchanged(known: dict[str, str]) -> bool:
    return versions(known) == known


def names_in(folder: str) -> list[str]:
    try:
        return sorted(name for name in os.listdir(folder) if not name.startswith("."))
    except FileNotFoundError:
        return []


def load(path: str) -> "dict[str, Any]":
    """A missing or damaged file is empty."""
    try:
        with open(path, "rb") as file:
            value = json.loads(file.read())
    except (FileNotFoundError, ValueError):
        return {}
    return value if isinstance(value, dict) else {}


def save(path: str, value: object) -> None:
    """A reader sees the old file or the new one."""
    folder, name = os.path.split(path)
    staged = f"{folder}/.{name}.{os.getpid()}"
    with open(staged, "wb", opener=open_private) as file:
        file.write(f"{json.dumps(value, ensure_ascii=False)}\n".encode(errors="replace"))
    os.replace(staged, path)


def remove(path: str) -> None:
    with suppress(FileNotFoundError):
        os.unlink(path)


def open_private(path: str, flags: int) -> int:
    """An opener for `open`."""
    _make_folder(os.path.dirname(path))
    return os.open(path, flags, 0o600)


def _make_folder(folder: str) -> None:
    if not os.path.isdir(folder):
        _make_folder(os.path.dirname(folder))
        os.makedirs(folder, 0o700, exist_ok=True)
