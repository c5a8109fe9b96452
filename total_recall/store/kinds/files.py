"""Markdown files: daily notes, the persona, summaries, drafts, conflicts and proposals."""

import re
from collections.abc import Container, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from total_recall.core.text.display import FORGOTTEN, digest
from total_recall.core.text.encoding import read_or_skip, read_text
from total_recall.core.text.merge import merge_lines
from total_recall.core.text.redact import storable
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import Record
from total_recall.store.document import Document
from total_recall.store.export_format import text_in
from total_recall.store.kinds import kind_named
from total_recall.store.kinds.kind import (
    OUR_ID,
    Arrival,
    Change,
    IndexedFile,
    Item,
    Kind,
    Move,
    Walk,
    edit_visible,
)
from total_recall.store.kinds.notes import epoch_of, hashtags_in, move_lines, walk_notes
from total_recall.store.notes.note import parse_day
from total_recall.store.proposals import parse_proposal
from total_recall.store.vault.node import without_wikilinks

CONFLICTS = "inbox/conflicts/"
DRAFTS = "drafts/"

_PART = r"[^./\\\x00-\x1f][^/\\\x00-\x1f]{0,79}"
_NAME = (
    rf"(?:\d{{4}}-\d\d-\d\d(?:{_PART})?|favorites|persona|state/persona-keys|archived-observations"
    rf"|archive/(?!observations/\d{{4}}-\d\d-\d\d\.md$){_PART}/{_PART}"
    rf"|(?:{CONFLICTS}|{DRAFTS}){_PART})\.md"
)
# A new block begins after an empty line, and at a heading or an item of a top-level list.
_BLOCK_START = r"\n\s*\n|\n(?=#{1,6} |[-*+] |\d{1,3}[.)] )"
_SHELL_STUB = "(No favorites recorded yet.)"


class Files(Kind):
    """They travel whole and are merged line by line. A file's id is its name within memory."""

    is_removable = True

    def index(self, workspace: Workspace, path: Path, indexed: IndexedFile) -> str:
        """Agents write daily notes too, so their origin is the agent's."""
        if _name_of(workspace, path).startswith("archive"):
            return kind_named("note").index(workspace, path, indexed)
        file, time = workspace.paths.show(path), epoch_of(workspace.zone, parse_day(path.stem))
        blocks = daily_blocks(storable(read_or_skip(path, workspace.warn)), path.name)
        indexed.replace(
            Document(id, "daily-note", shown, file, time, tags=hashtags_in(shown))
            for id, shown, *_ in blocks
            if id
        )
        return ""

    def read(self, workspace: Workspace, skipped: Container[str] = ()) -> Iterator[Record]:
        for name, path in sorted((_name_of(workspace, one), one) for one in self.files(workspace)):
            if re.fullmatch(_NAME, name) and (text := _visible(read_text(path))).strip():
                yield {"kind": self.name, "id": name, "text": text}

    def checked(self, record: Record, workspace: Workspace) -> Record:
        if not re.fullmatch(_NAME, record["id"]) or len(Path(record["id"]).name.encode()) > 200:
            raise ValueError('its "id" names no file of notes, as 2031-04-08.md does')
        return {"kind": self.name, "id": record["id"], "text": _visible(text_in(record, "text"))}

    def write(self, arrival: Arrival, changes: Sequence[Change]) -> None:
        paths = arrival.workspace.paths
        for ours, theirs, is_contested, base, _ in changes:
            name = (ours or theirs or {})["id"]
            before, after = (record["text"] if record else "" for record in (ours, theirs))
            if is_contested and name.startswith(CONFLICTS):  # a decision on either side stands
                after = after if "\nstatus: pending\n" in before else before
            elif is_contested:
                before = _common_start(before, after, base)
            path = (paths.rumination if name.startswith(DRAFTS) else paths.memory) / name
            edit_visible(arrival.plan, path, partial(merge_lines, before, after))

    def walk_file(self, walk: Walk, path: Path, text: str) -> str | None:
        return _walk_named(walk, _name_of(walk.workspace, path), text)

    def walk_record(self, walk: Walk, record: Record) -> Record | None:
        text = _walk_named(walk, str(record["id"]), record["text"]) or ""
        return record | {"text": text} if text.strip() else None

    def move(self, workspace: Workspace, plan: Plan, move: Move) -> None:
        move_lines(plan, self.files(workspace), move)


class Proposals(Kind):
    """They stay on the machine whose night made them."""

    def walk_file(self, walk: Walk, path: Path, text: str) -> str | None:
        if (found := parse_proposal(text, path)) is None:
            return walk.lines(text)
        sources = (*found.notes, *found.messages)
        if walk.visit(Item(found.id, self.name, found.text, sources, found.project)) is None:
            return None
        head, heading, evidence = text.partition("\n## Evidence\n")
        quotes, ending, advice = evidence.partition("\n## Review")
        return head + heading + walk.lines(quotes) + ending + advice

    def move(self, workspace: Workspace, plan: Plan, move: Move) -> None:
        move_lines(plan, self.files(workspace), move)


def walk_prose(walk: Walk, text: str, name: str) -> str:
    """Walk a file of the user's own, in the blocks that `recall` shows."""
    kept, said = [], epoch_of(walk.workspace.zone, parse_day(name)) or 0
    for block in daily_blocks(text, name):
        marker, _, title = block.heading.strip().partition(" ")
        heading = block.heading
        if title and not parse_day(title):
            rest = walk.visit(Item(walk.name, "heading", title, time=said))
            heading = heading if rest == title else f"{marker} {rest or FORGOTTEN}"
        body: str | None = block.body
        if block.id:
            written = block.body.strip()
            rest = walk.visit(Item(block.id, "daily-note", written, origin="agent", time=said))
            body = rest and block.body.replace(written, rest)
        if heading or body is not None:
            kept += [heading, body or "", block.gap]
        elif kept and (len(block.gap) > len(kept[-1]) or not block.gap):
            kept[-1] = block.gap or "\n"
    return "".join(kept)


def _walk_named(walk: Walk, name: str, text: str) -> str | None:
    if name.startswith("archive"):
        return walk_notes(walk, text, parse_day(Path(name).stem))
    if name == "persona.md":
        return walk_notes(walk, text, kind="persona line")
    if name.startswith(DRAFTS):  # it is one thing, and is named after it
        sources = tuple(re.findall(OUR_ID, text))
        return walk.visit(Item(walk.name, "draft", text, sources, origin="agent")) and text
    if name.startswith("inbox/"):
        return walk.lines(text) if (without_wikilinks(walk.nodes, text) or "") == text else None
    return text if name.startswith("state/") else walk_prose(walk, text, name)


def _name_of(workspace: Workspace, path: Path) -> str:
    paths = workspace.paths
    return str(path.relative_to(paths.rumination if path.parent == paths.drafts else paths.memory))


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


class Block(NamedTuple):
    """A paragraph or a list item. The blocks of a file, joined, are the file."""

    id: str  # empty if it says nothing
    shown: str  # as `recall` shows it, after its heading
    heading: str  # the line that opens it, if any
    body: str
    gap: str


def daily_blocks(text: str, name: str) -> Iterator[Block]:
    parts, heading = [*re.split(f"({_BLOCK_START})", text), ""], ""
    for block, gap in zip(parts[::2], parts[1::2], strict=True):
        if title := re.match(r"\s*(#{1,6}) +(.*)", block):
            heading = "" if title[1] == "#" and parse_day(title[2]) else title[2].strip()
        line = title[0] if title else ""
        body = block[len(line) :]
        shown = re.sub(r"^[-*+] +", "", body.strip())
        says_something = shown != _SHELL_STUB and re.search(r"\w", shown)
        shown = f"{heading}: {shown}" if heading else shown
        id = f"d-{digest(name, storable(shown))}" if says_something else ""
        yield Block(id, shown, line, body, gap)
