"""Archived messages. Their notes travel with them, so they arrive as observed unless marked."""

import json
import re
import zlib
from collections.abc import Container, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO

from total_recall.core.text.encoding import read_leniently
from total_recall.core.text.redact import redact, redact_id, storable
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import Cursor, Record, RecordReader, read_records
from total_recall.store.document import Document
from total_recall.store.kinds.kind import Arrival, Change, IndexedFile, Item, Kind, Move, Walk
from total_recall.store.messages import Message


class Messages(Kind):
    def day_files(self, workspace: Workspace) -> dict[str, Path]:
        return {path.stem: path for path in self.files(workspace)}

    def index(self, workspace: Workspace, path: Path, indexed: IndexedFile) -> str:
        """Read on from where the last reading ended."""
        *saved, checksum = json.loads(indexed.saved) if indexed.saved else (*Cursor(), 0)
        cursor = Cursor(*saved)
        with path.open("rb") as file:
            # A cursor checks only the two ends of what was read, and an edit may lie between them.
            has_only_grown = _checksum(file, cursor.offset) == checksum
            file.seek(0)
            reader = RecordReader(file, cursor if has_only_grown else None)
            documents = _documents(workspace, path, reader)
            (indexed.extend if reader.resumed else indexed.replace)(documents)
            if reader.refused:
                reader.report(path, workspace.warn)
            cursor = reader.cursor()
            return json.dumps([*cursor, _checksum(file, cursor.offset)])

    def read(self, workspace: Workspace, skipped: Container[str] = ()) -> Iterator[Record]:
        for day, path in self.day_files(workspace).items():
            records = () if day in skipped else read_records(path, workspace.warn)
            for message in filter(None, map(Message.from_record, records)):
                yield {"kind": self.name} | message.to_record()

    def checked(self, record: Record, workspace: Workspace) -> Record:
        message = _message(record)
        if not re.fullmatch(r"m-\w{1,64}", message.id, re.ASCII):
            raise ValueError('its "id" is not like m-e2d8c17e82fdce')
        safe = replace(
            message,
            text=storable(message.text),
            host=redact_id(message.host),
            session=redact_id(message.session),
            message_id=redact_id(message.message_id),
            name=redact(message.name),
            project=redact(message.project),
            type=redact_id(message.type),
            branch=redact_id(message.branch),
        )
        return {"kind": self.name} | safe.to_record()

    def write(self, arrival: Arrival, changes: Sequence[Change]) -> None:
        new, revised, tombstones = [], [], arrival.tombstones
        for ours, theirs, is_contested, *_ in changes:
            assert theirs is not None
            text = tombstones.cut_from(theirs["text"]) if tombstones else theirs["text"]
            message = replace(_message(theirs), text=text)
            if ours is None:
                new += [message] if text else []
            elif not is_contested:
                # All of it, or two machines that read one transcript differently would never agree.
                revised.append(message)
        added = arrival.archive.add(arrival.plan, new)
        arrival.archive.enqueue(arrival.plan, (m for m in added if m.id in arrival.unobserved))
        arrival.archive.revise(arrival.plan, revised)

    def walk_file(self, walk: Walk, path: Path, text: str) -> str | None:
        return walk.records(text, partial(self.walk_record, walk))

    def walk_record(self, walk: Walk, record: Record) -> Record | None:
        if (found := Message.from_record(record)) is None:
            return walk.record(record)
        speaker = found.speaker(walk.workspace.settings.profile.primary_user_name)
        item = Item(
            found.id,
            self.name,
            found.text,
            project=found.project,
            session=found.session,
            origin=found.origin,
            time=found.timestamp.timestamp(),
            speaker=" ".join(speaker.split()),
            type=found.role,
        )
        return None if (rest := walk.visit(item)) is None else record | {"text": rest}

    def move(self, workspace: Workspace, plan: Plan, move: Move) -> None:
        def moved(record: Record) -> Record:
            is_there = record.get("project") == move.former
            is_moved = is_there and move.chooses(str(record.get("session")))
            return record | {"project": move.current} if is_moved else record

        written = json.dumps(move.former, ensure_ascii=False)
        for path in self.files(workspace):
            records = read_records(path, workspace.warn) if written in read_leniently(path) else []
            if list(map(moved, records)) != records:
                plan.revise_records(path, moved)


def _message(record: Record) -> Message:
    if (message := Message.from_record(record)) is None:
        raise ValueError('a message needs an "id", a "timestamp" and a "text"')
    return message


def _checksum(file: IO[bytes], size: int) -> int:
    file.seek(0)
    checksum = 0
    while size > 0 and (data := file.read(min(size, 2**20))):
        checksum = zlib.crc32(data, checksum)
        size -= len(data)
    return checksum


def _documents(workspace: Workspace, path: Path, reader: RecordReader) -> Iterator[Document]:
    """The archive was redacted when it was written."""
    file = workspace.paths.show(path)
    for record in reader:
        if message := Message.from_record(record):
            yield message.to_document(file, reader.line)
