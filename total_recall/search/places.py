"""Which files are indexed."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from total_recall.vault.files import list_files
from total_recall.workspace.layout import Layout

Source = Literal["messages", "observations", "daily-note", "insights", "node"]

_DAY = r"\d{4}-\d\d-\d\d"


class File(NamedTuple):
    source: Source
    path: str
    size: int
    modified: int  # in nanoseconds


def indexed_files(paths: Layout) -> dict[str, File]:
    """By the name that `Layout.show` gives them, so that a workspace can move."""
    places: list[tuple[Source, Path, str, int]] = [
        ("messages", paths.sessions, r".*\.jsonl", 0),
        ("insights", paths.rumination, rf"{_DAY}\.jsonl", 0),
        ("daily-note", paths.memory, rf"(?:{_DAY}.*|favorites)\.md", 0),
        ("observations", paths.memory, r"archived-observations\.md", 0),
        ("observations", paths.archive, r".*\.md", 1),
        ("observations", paths.observations.parent, re.escape(paths.observations.name), 0),
    ]
    base = os.path.join(paths.base, "")
    vault = os.path.join(paths.vault, "")
    files = [File("node", vault + name, *stat) for name, stat in list_files(paths.vault).items()]
    files += [
        File(source, path, stat.st_size, stat.st_mtime_ns)
        for source, folder, pattern, depth in places
        for path, stat in _files(str(folder), re.compile(pattern), depth)
    ]
    return {file.path.removeprefix(base): file for file in files}


def _files(folder: str, name: re.Pattern[str], depth: int) -> Iterator[tuple[str, os.stat_result]]:
    try:
        with os.scandir(folder) as found:
            entries = [entry for entry in found if not entry.name.startswith(".")]
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return
    for entry in entries:
        if name.fullmatch(entry.name) and entry.is_file():
            try:
                yield entry.path, entry.stat()
            except FileNotFoundError:
                continue
        elif depth and entry.is_dir(follow_symlinks=False):
            yield from _files(entry.path, name, depth - 1)
