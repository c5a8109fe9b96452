"""Archived messages. Their notes travel with them, so they arrive as observed unless marked."""

import re
from collections.abc import Container, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from total_recall.core.text.redact import redact, redact_id
from total_recall.core.text.storable import storable
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record, read_records
from total_recall.store.kinds.kind import Arrival, Change
from total_recall.store.messages.message import Message


def day_files(workspace: Workspace) -> dict[str, Path]:
    return {path.stem: path for path in sorted(workspace.paths.sessions.glob("*.jsonl"))}


def read(workspace: Workspace, skipped: Container[str] = ()) -> Iterator[Record]:
    for day, path in day_files(workspace).items():
        records = () if day in skipped else read_records(path, workspace.warn)
        for message in filter(None, map(Message.from_record, records)):
            yield {"kind": "message"} | message.to_record()


def checked(record: Record, workspace: Workspace) -> Record:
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
    )
    return {"kind": "message"} | safe.to_record()


def write(arrival: Arrival, changes: Sequence[Change]) -> None:
    new, revised = [], []
    for ours, theirs, is_contested, *_ in changes:
        assert theirs is not None
        text = arrival.tombstones.cut_from(theirs["text"]) if arrival.tombstones else theirs["text"]
        message = replace(_message(theirs), text=text)
        if ours is None:
            new += [message] if text else []
        elif not is_contested:
            # All of it, or two machines that read one transcript differently would never agree.
            revised.append(message)
    added = arrival.archive.add(arrival.plan, new)
    arrival.archive.enqueue(arrival.plan, (one for one in added if one.id in arrival.unobserved))
    arrival.archive.revise(arrival.plan, revised)


def _message(record: Record) -> Message:
    if (message := Message.from_record(record)) is None:
        raise ValueError('a message needs an "id", a "timestamp" and a "text"')
    return message
