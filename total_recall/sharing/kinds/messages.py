"""Archived messages. They arrive as observed: their notes travel with them."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from total_recall.forgetting.inventory import Item
from total_recall.sessions.archive import Archive, day_of
from total_recall.sessions.message import Message
from total_recall.sharing.kinds.kind import Arrival, Change
from total_recall.text.redact import redact, redact_id
from total_recall.vault.reading import storable
from total_recall.workspace.home import Workspace
from total_recall.workspace.records import Record, read_records


def read(workspace: Workspace) -> Iterator[Record]:
    for path in sorted(workspace.paths.sessions.glob("*.jsonl")):
        for message in filter(None, map(Message.from_record, read_records(path, workspace.warn))):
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


def items(record: Record, workspace: Workspace) -> list[Item]:
    return [Item(record["id"], "message", record["text"], project=record["project"])]


def write(arrival: Arrival, changes: Sequence[Change]) -> None:
    new = []
    texts: dict[str, dict[str, str]] = defaultdict(dict)
    for ours, theirs, is_contested, _ in changes:
        assert theirs is not None
        text = arrival.tombstones.cut_from(theirs["text"]) if arrival.tombstones else theirs["text"]
        if ours is None:
            new += [replace(_message(theirs), text=text)] if text else []
        elif not is_contested:
            texts[day_of(_message(ours))][ours["id"]] = text
    Archive(arrival.workspace).add(arrival.plan, new)
    for day, by_id in texts.items():
        path = arrival.workspace.paths.sessions / f"{day}.jsonl"
        arrival.plan.revise_records(path, partial(_reworded, by_id))


def _reworded(texts: dict[str, str], record: Record) -> Record:
    id = str(record.get("id"))
    return record | {"text": texts[id]} if id in texts else record


def _message(record: Record) -> Message:
    if (message := Message.from_record(record)) is None:
        raise ValueError('a message needs an "id", a "timestamp" and a "text"')
    return message
