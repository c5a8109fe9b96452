"""Where the records of each kind lie. Every command loads this, so it stays light."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from total_recall.core.clock import DAY
from total_recall.core.workspace.files import list_files, version_from
from total_recall.core.workspace.home import Layout


class Place(NamedTuple):
    kind: str
    folder: Path
    # For a file's path within the folder. None is every file below it, as in the vault.
    pattern: str | None
    is_indexed: bool = False


def places(paths: Layout) -> list[Place]:
    def file(kind: str, path: Path, is_indexed: bool = False) -> Place:
        return Place(kind, path.parent, re.escape(path.name), is_indexed)

    return [
        Place("node", paths.vault, None, True),
        Place("message", paths.sessions, r".*\.jsonl", True),
        Place("note", paths.archive / "observations", rf"{DAY}\.md", True),
        file("note", paths.observations, True),
        Place("file", paths.archive, rf"(?!observations/{DAY}\.md$)(?:.*/)?.*\.md", True),
        Place("file", paths.memory, rf"(?:{DAY}.*|favorites|archived-observations)\.md", True),
        Place("file", paths.conflicts, r".*\.md"),
        Place("file", paths.drafts, r".*\.md"),
        file("file", paths.persona),
        file("file", paths.persona_keys),
        Place("proposal", paths.proposals, r".*"),
        Place("insights", paths.rumination, rf"{DAY}\.jsonl", True),
        file("event", paths.bus),
        file("event", paths.cited),
        file("reminder", paths.reminders),
        file("topic", paths.topics),
        file("move", paths.moves),
        file("erasure", paths.erasures),
        file("forgotten", paths.forgotten),
        file("tombstone", paths.tombstones),
    ]


def place_of(among: Iterable[Place], path: Path) -> Place | None:
    for place in among:
        name = str(path).removeprefix(os.path.join(place.folder, ""))
        if name != str(path) and (place.pattern is None or _fits(place.pattern, name)):
            return place
    return None


def files_in(place: Place) -> dict[str, str]:
    """The version of each file, by its path."""
    if place.pattern is not None:
        return dict(sorted(_matching(str(place.folder), "", place.pattern)))
    folder = os.path.join(place.folder, "")
    return {folder + name: version for name, version in list_files(place.folder).items()}


def _fits(pattern: str, name: str) -> bool:
    return name.count("/") <= ("/" in pattern) and bool(re.fullmatch(pattern, name))


def _matching(folder: str, prefix: str, pattern: str) -> Iterator[tuple[str, str]]:
    try:
        entries = [entry for entry in os.scandir(folder) if entry.name[0] != "."]
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return
    fits = re.compile(pattern).fullmatch
    for entry in entries:
        if fits(prefix + entry.name) and entry.is_file():
            with suppress(FileNotFoundError):
                yield entry.path, version_from(entry.stat())
        elif "/" in pattern and not prefix and entry.is_dir(follow_symlinks=False):
            yield from _matching(entry.path, f"{entry.name}/", pattern)
