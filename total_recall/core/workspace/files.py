"""What hooks need of a workspace: where it is, whether files have changed, and small private files.

It imports little. The small files are not synced to disk, and losing one does little harm.
"""

import json
import os
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress

from total_recall.core.errors import BadUsage
from total_recall.core.text.display import digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path
    from typing import Any

FORMAT = 1


def root_folder(given: "str | os.PathLike[str] | None") -> str:
    """Never the current folder unless it is named: hooks run inside other people's repositories."""
    chosen = (
        given or os.environ.get("TOTAL_RECALL_WORKSPACE") or os.environ.get("OPENCLAW_WORKSPACE")
    )
    return os.path.abspath(os.path.expanduser(chosen or "~/.total-recall"))


def check_format(root: object, file: "str | os.PathLike[str]") -> bool:
    """Refuse any format but ours. False if the workspace has recorded none yet."""
    try:
        with open(file, "rb") as opened:
            # Its ASCII alone, in whichever encoding it was saved.
            found = opened.read(100).replace(b"\0", b"").decode("ascii", "ignore").strip()
    except FileNotFoundError:
        return False
    if found and found != str(FORMAT):
        raise BadUsage(
            f"{root} has format {found}, and this version reads format {FORMAT}; "
            "upgrade total-recall. Nothing was changed"
        )
    return bool(found)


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
    write(path, f"{json.dumps(value, ensure_ascii=False)}\n".encode(errors="replace"))


def write(path: str, data: bytes) -> None:
    """A reader sees the old file or the new one."""
    folder, name = os.path.split(path)
    staged = f"{folder}/.{name}.{os.getpid()}"
    with open(staged, "wb", opener=open_private) as file:
        file.write(data)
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


def list_files(vault: "Path") -> dict[str, str]:
    """The version of each Markdown file, by its path within the vault, in order."""
    return dict(sorted(_walk(str(vault), "", {os.path.realpath(vault)})))


def fingerprint(vault: "Path") -> str:
    """Changes whenever a node's file is added, changed, moved or removed."""
    return digest(ascii(list_files(vault)), length=32)


def _walk(folder: str, prefix: str, seen: set[str]) -> Iterator[tuple[str, str]]:
    try:
        entries = [entry for entry in os.scandir(folder) if not entry.name.startswith(".")]
    except (FileNotFoundError, NotADirectoryError):
        return
    for entry in entries:
        try:
            if entry.name[-3:].lower() == ".md" and entry.is_file():
                yield prefix + entry.name, version_from(entry.stat())
            elif entry.is_dir() and _is_new_folder(entry, seen):
                yield from _walk(entry.path, f"{prefix}{entry.name}/", seen)
        except PermissionError:
            yield prefix + entry.name, ""  # reading it will report the fault
        except OSError:
            continue  # removed just now, or a link that leads nowhere


def _is_new_folder(entry: os.DirEntry[str], seen: set[str]) -> bool:
    """A link is followed unless it leads into or around what is walked anyway."""
    if not entry.is_symlink():
        return True
    target = os.path.realpath(entry.path)
    if any(os.path.commonpath([target, known]) in (target, known) for known in seen):
        return False
    seen.add(target)
    return True
