"""Which files are indexed."""

import os
import re
from pathlib import Path
from typing import Literal, NamedTuple

from total_recall.core.workspace.files import version_from
from total_recall.core.workspace.layout import Layout
from total_recall.store.vault.files import list_files

Source = Literal["messages", "observations", "daily-note", "insights", "node"]

_DAY = r"\d{4}-\d\d-\d\d"


class File(NamedTuple):
    source: Source
    path: str
    version: str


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
    files = [
        File("node", vault + name, version) for name, version in list_files(paths.vault).items()
    ]
    for source, folder, pattern, depth in places:
        files += _files(source, str(folder), re.compile(pattern), depth)
    return {file.path.removeprefix(base): file for file in files}


def _files(source: Source, folder: str, name: re.Pattern[str], depth: int) -> list[File]:
    try:
        entries = [entry for entry in os.scandir(folder) if entry.name[0] != "."]
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return []
    files = []
    for entry in entries:
        if name.fullmatch(entry.name) and entry.is_file():
            try:
                stat = entry.stat()
            except FileNotFoundError:
                continue
            files.append(File(source, entry.path, version_from(stat)))
        elif depth and entry.is_dir(follow_symlinks=False):
            files += _files(source, entry.path, name, depth - 1)
    return files
