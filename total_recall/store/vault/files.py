"""The vault's files, found without opening any. Quick to import, for runs with nothing to do."""

import os
from collections.abc import Iterator
from pathlib import Path

from total_recall.core.text.digest import digest
from total_recall.core.workspace.files import version_from


def list_files(vault: Path) -> dict[str, str]:
    """The version of each Markdown file, by its path within the vault, in order."""
    return dict(sorted(_walk(str(vault), "", {os.path.realpath(vault)})))


def fingerprint(vault: Path) -> str:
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
