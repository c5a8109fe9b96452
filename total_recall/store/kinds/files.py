"""Markdown files that travel whole and are merged line by line. A file's id is its name."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from total_recall.core.text.digest import digest
from total_recall.core.text.encoding import read_text
from total_recall.core.text.merge import merge_lines
from total_recall.core.text.storable import storable
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record
from total_recall.store.export_format import text_in
from total_recall.store.kinds.kind import Arrival, Change, edit_visible

CONFLICTS = "inbox/conflicts/"
DRAFTS = "drafts/"

_PART = r"[^./\\\x00-\x1f][^/\\\x00-\x1f]{0,79}"
_NAME = (
    rf"(?:\d{{4}}-\d\d-\d\d(?:{_PART})?|favorites|persona|state/persona-keys|archived-observations"
    rf"|archive/(?!observations/\d{{4}}-\d\d-\d\d\.md$){_PART}/{_PART}"
    rf"|(?:{CONFLICTS}|{DRAFTS}){_PART})\.md"
)
_PLACES = ("*.md", "state/*.md", "archive/*/*.md", f"{CONFLICTS}*.md")


def read(workspace: Workspace) -> Iterator[Record]:
    memory, rumination = workspace.paths.memory, workspace.paths.rumination
    names = [str(path.relative_to(memory)) for place in _PLACES for path in memory.glob(place)]
    names += [DRAFTS + path.name for path in rumination.glob(f"{DRAFTS}*.md")]
    for name in sorted(names):
        path = _path(workspace, name)
        is_wanted = re.fullmatch(_NAME, name) and path.is_file()
        if is_wanted and (text := _visible(read_text(path))).strip():
            yield {"kind": "file", "id": name, "text": text}


def checked(record: Record, workspace: Workspace) -> Record:
    if not re.fullmatch(_NAME, record["id"]) or len(Path(record["id"]).name.encode()) > 200:
        raise ValueError('its "id" names no file of notes, as 2031-04-08.md does')
    return {"kind": "file", "id": record["id"], "text": _visible(text_in(record, "text"))}


def write(arrival: Arrival, changes: Sequence[Change]) -> None:
    for ours, theirs, is_contested, base, _ in changes:
        name = (ours or theirs or {})["id"]
        before, after = (record["text"] if record else "" for record in (ours, theirs))
        if is_contested and name.startswith(CONFLICTS):  # a decision on either side stands
            after = after if "\nstatus: pending\n" in before else before
        elif is_contested:
            before = _common_start(before, after, base)
        path = _path(arrival.workspace, name)
        edit_visible(arrival.plan, path, partial(merge_lines, before, after))


def line_hashes(text: str) -> list[str]:
    return [digest(line, length=10) for line in text.removesuffix("\n").split("\n")]


def _common_start(ours: str, theirs: str, base: Sequence[str] | None) -> str:
    """The text that both began with. Where that is unknown, no line counts as deleted."""
    our_lines, their_lines = (
        dict(zip(line_hashes(text), text.split("\n"), strict=False)) for text in (ours, theirs)
    )
    base = [hash for hash in line_hashes(theirs) if hash in our_lines] if base is None else base
    lines = our_lines | their_lines
    return "".join(f"{lines[hash]}\n" for hash in base if hash in lines)


def _visible(text: str) -> str:
    return storable(text).replace("\0", "").removesuffix("\n") + "\n"


def _path(workspace: Workspace, name: str) -> Path:
    paths = workspace.paths
    return (paths.rumination if name.startswith(DRAFTS) else paths.memory) / name
