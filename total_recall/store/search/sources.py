"""Each kind of source, as a function from a file to its documents."""

import re
from collections.abc import Callable, Iterator
from datetime import date, datetime, time, tzinfo
from pathlib import Path
from typing import NamedTuple

from total_recall.core.text.digest import digest
from total_recall.core.text.encoding import read_or_skip
from total_recall.core.text.storable import storable
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import RecordReader, read_records
from total_recall.store.messages.message import Message
from total_recall.store.notes.note import DROPPED, Note, parse_day
from total_recall.store.notes.notebook import read_notes, unclear_days
from total_recall.store.search.document import Document
from total_recall.store.search.places import Source

# A new block begins after an empty line, and at a heading or an item of a top-level list.
_BLOCK_START = r"\n\s*\n|\n(?=#{1,6} |[-*+] |\d{1,3}[.)] )"
_HASHTAG = r"(?<!\S)#([^\W\d][\w/-]*)"
_SHELL_STUB = "(No favorites recorded yet.)"


def messages(workspace: Workspace, path: Path, reader: RecordReader) -> Iterator[Document]:
    """The archive was redacted when it was written."""
    file = workspace.paths.show(path)
    for record in reader:
        if message := Message.from_record(record):
            yield Document(
                id=message.id,
                kind="message",
                text=message.text,
                file=file,
                time=int(message.timestamp.timestamp()),
                origin=message.origin,
                project=message.project,
                type=message.role,
                speaker=message.name,
                host=message.host,
                session=message.session,
                message_id=message.message_id,
                line=reader.line,
            )


def observations(workspace: Workspace, path: Path) -> Iterator[Document]:
    file = workspace.paths.show(path)
    written = read_or_skip(path, workspace.warn)
    for doubt in unclear_days(written)[:1]:
        workspace.warn(f"{path}, {doubt}")
    notes = list(read_notes(written, parse_day(path.stem)))
    successors = _successors(notes) if path == workspace.paths.observations else {}
    for note in notes:
        if note.is_hook:  # it only repeats words of the archived notes that it points to
            continue
        merged_into = note.tags.get("merged_into", "")
        replaced_by = note.replaced_by or successors.get(note.id, "")
        status = "superseded" if replaced_by else "merged" if merged_into else "active"
        text = note.text
        yield Document(
            id=note.id,
            kind="observation",
            text=text,
            file=file,
            time=_said(note, workspace.zone),
            origin=note.origin,
            project=note.project,
            importance=note.importance,
            type=note.type,
            tags=_hashtags(text),
            sources=note.sources,
            status="deprecated" if note.tags.get("reason") == DROPPED else status,
            replaced_by=replaced_by or merged_into,
        )


def _successors(notes: list[Note]) -> dict[str, str]:
    """As `context` finds them, so that the hooks and `recall` agree with it on what holds."""
    from total_recall.store.notes.succession import find_replaced

    return {old: new.id for old, new in find_replaced(notes).items()}


def daily_note(workspace: Workspace, path: Path) -> Iterator[Document]:
    """Agents write these files too, so their origin is the agent's."""
    file, day = workspace.paths.show(path), parse_day(path.stem)
    for block in daily_blocks(storable(read_or_skip(path, workspace.warn)), path.name):
        if block.id:
            yield Document(
                id=block.id,
                kind="daily-note",
                text=block.shown,
                file=file,
                time=_epoch(day, time(), workspace.zone) if day else None,
                tags=_hashtags(block.shown),
            )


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


def insights(workspace: Workspace, path: Path) -> Iterator[Document]:
    from total_recall.store.events.insights import parse_insights

    for record in read_records(path, workspace.warn):
        dated = record | {"timestamp": record.get("timestamp") or path.stem}
        for insight in parse_insights(dated, workspace.now(), workspace.zone):
            yield Document(
                id=insight.id,
                kind="insight",
                text=storable(insight.content),
                file=workspace.paths.show(path),
                time=int(insight.timestamp.timestamp()),
                origin=insight.origin,
                importance=insight.importance * 10,
                type=insight.thread,
                tags=insight.tags,
                sources=insight.sources,
            )


def node(workspace: Workspace, path: Path) -> Iterator[Document]:
    from total_recall.store.vault.reading import InvalidNode, read_node, unclear_values

    vault = workspace.paths.vault
    try:
        found = read_node(vault, str(path.relative_to(vault)))
    except InvalidNode as error:
        workspace.warn(f"left out of the index: {error}")
        return
    for doubt in unclear_values(found)[:1]:
        workspace.warn(doubt)
    scope = found.scope._asdict()
    yield Document(
        id=found.id,
        kind="node",
        text=found.text,
        file=workspace.paths.show(path),
        time=int(found.updated.timestamp()),
        origin=found.origin,
        project=scope.pop("project"),
        importance=10 if found.is_invariant else found.importance * 2,
        type=found.category,
        tags=found.tags,
        sources=found.sources,
        status=found.status,
        replaced_by=found.superseded_by,
        audience=tuple(f"{part}={name}" for part, name in scope.items() if name),
    )


# The sources that are read whole whenever they change.
WHOLE: dict[Source, Callable[[Workspace, Path], Iterator[Document]]] = {
    "observations": observations,
    "daily-note": daily_note,
    "insights": insights,
    "node": node,
}


def _hashtags(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(re.findall(_HASHTAG, text))) if "#" in text else ()


def _said(note: Note, zone: tzinfo) -> int | None:
    day, written = note.said
    try:
        clock = time.fromisoformat(written)
    except ValueError:
        clock = time()
    return _epoch(day, clock, zone)


def _epoch(day: date, clock: time, zone: tzinfo) -> int | None:
    is_known = 1900 <= day.year <= 9000
    return int(datetime.combine(day, clock, zone).timestamp()) if is_known else None
