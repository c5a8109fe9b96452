"""The vault's files, found without opening any. Quick to import, for runs with nothing to do."""

import os
from collections.abc import Iterator
from pathlib import Path

from total_recall.core.text.digest import digest

# Size in bytes, and time of the last change in nanoseconds.
Stat = tuple[int, int]


def list_files(vault: Path) -> dict[str, Stat]:
    """Each Markdown file by its path within the vault, in order."""
    return dict(sorted(_walk(str(vault), "", {os.path.realpath(vault)})))


def fingerprint(vault: Path) -> str:
    """Changes whenever a node's file is added, changed, moved or removed."""
    return digest(ascii(list_files(vault)), length=32)


def _walk(folder: str, prefix: str, seen: set[str]) -> Iterator[tuple[str, Stat]]:
    try:
        entries = [entry for entry in os.scandir(folder) if not entry.name.startswith(".")]
    except (FileNotFoundError, NotADirectoryError):
        return
    for entry in entries:
        try:
            if entry.name[-3:].lower() == ".md" and entry.is_file():
                stat = entry.stat()
                yield prefix + entry.name, (stat.st_size, stat.st_mtime_ns)
            elif entry.is_dir() and _is_new_folder(entry, seen):
                yield from _walk(entry.path, f"{prefix}{entry.name}/", seen)
        except PermissionError:
            yield prefix + entry.name, (0, 0)  # reading it will report the fault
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
