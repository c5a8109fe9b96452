"""Messages and their archive: a JSONL file per UTC day, and the queue of the unobserved."""

import mmap
import os
import re
from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import Literal

from total_recall.core.clock import parse_time, stamp
from total_recall.core.origin import PASTE_NAME, Origin, as_origin
from total_recall.core.text.display import digest
from total_recall.core.text.encoding import read_text
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import Record, parse_record, read_records
from total_recall.store.document import DIALOGUE, Document

Role = Literal["user", "assistant"]
# A paste's id is that of its turn, with this at the end.
PASTE_ENDING = "p"

_OPTIONAL = ("type", "branch", "rewound")

# Up to this many ids are searched for one by one.
_FEW = 8
_ID = rb'"id": ?"(m-\w+)"'


@dataclass(frozen=True, slots=True)
class Message:
    id: str  # ours: "m-" and 14 hex digits, the same in every copy of a transcript
    host: str
    session: str
    message_id: str  # its id in the transcript
    timestamp: datetime
    role: Role
    name: str
    origin: Origin
    project: str  # empty if global
    text: str
    # Empty for dialogue. Else a kind of `Turn`, such as "plan", "command" or "edit".
    type: str = ""
    branch: str = ""
    rewound: bool = False

    def to_record(self) -> Record:
        fields = {name: getattr(self, name) for name in self.__slots__}
        kept = {name: value for name, value in fields.items() if value or name not in _OPTIONAL}
        return kept | {"timestamp": stamp(self.timestamp)}

    @classmethod
    def from_record(cls, record: Record) -> "Message | None":
        timestamp = parse_time(record.get("timestamp"))
        if timestamp is None or not record.get("id") or not isinstance(record.get("text"), str):
            return None
        return cls(
            id=str(record["id"]),
            host=str(record.get("host") or ""),
            session=str(record.get("session") or ""),
            message_id=str(record.get("message_id") or ""),
            timestamp=timestamp,
            role="user" if record.get("role") == "user" else "assistant",
            name=str(record.get("name") or ""),
            origin=as_origin(record.get("origin"), "agent"),
            project=str(record.get("project") or ""),
            text=record["text"],
            type=str(record.get("type") or ""),
            branch=str(record.get("branch") or ""),
            rewound=record.get("rewound") is True,
        )

    @classmethod
    def of(cls, document: Document) -> "Message":
        return cls(
            id=document.id,
            host=document.host,
            session=document.session,
            message_id=document.message_id,
            timestamp=datetime.fromtimestamp(document.time or 0, UTC),
            role="user" if document.type == "user" else "assistant",
            name=document.speaker,
            origin=document.origin,
            project=document.project,
            text=document.text,
            type=document.act,
        )

    def to_document(self, file: str = "", line: int = 0) -> Document:
        return Document(
            id=self.id,
            kind="message",
            text=self.text,
            file=file,
            time=int(self.timestamp.timestamp()),
            origin=self.origin,
            project=self.project,
            type=self.role,
            status="rewound" if self.rewound else "active",
            speaker=self.name,
            host=self.host,
            session=self.session,
            message_id=self.message_id,
            line=line,
            act=self.type,
            branch=self.branch,
        )

    @property
    def is_dialogue(self) -> bool:
        """Notes are made only of this."""
        return self.type in DIALOGUE and not self.rewound

    @property
    def is_pasted(self) -> bool:
        return self.origin == "external" and self.name == PASTE_NAME

    @property
    def session_mark(self) -> str:
        """A chat outside a project may go on for months, so there each day counts."""
        day = "" if self.project else self.timestamp.date().isoformat()
        return session_mark(self.host, self.session + day)

    def speaker(self, user_name: str) -> str:
        return self.name or (user_name if self.role == "user" else "Assistant")


class Archive:
    """To add messages, hold `workspace.lock("archive")` from before `add` until the commit."""

    def __init__(self, workspace: Workspace) -> None:
        self._folder = workspace.paths.sessions
        # The queue lists ids, not offsets, so no edit of the archive can put it out of step.
        self._queue = workspace.paths.state / "unobserved"
        self._forgotten = workspace.paths.forgotten
        self._disowned = workspace.paths.disowned
        self._has_scanned = False
        self._ids: set[str] | None = None

    def add(self, plan: Plan, messages: Iterable[Message]) -> list[Message]:
        """Plan to store those messages that are new, and return them. Commit before adding more."""
        given = list(messages)
        known = self._known_among({message.id for message in given})
        known.update(self.kept_out())
        # A turn that was archived or forgotten whole does not come again in parts.
        known.update([message.id + PASTE_ENDING for message in given if message.id in known])
        new = []
        for message in given:
            if message.id not in known:
                known.add(message.id)
                new.append(message)
        self.append(plan, new)
        return new

    def revise(self, plan: Plan, messages: Iterable[Message]) -> None:
        """Plan to replace archived messages. One whose day has changed moves to that day's file."""
        by_id = {message.id: message for message in messages}
        for day in self.days() if by_id else ():
            found = [by_id[id] for id in dict.fromkeys(self.ids_on(day)) if id in by_id]
            if not found:
                continue
            plan.revise_records(self._file(day), partial(_revised, day, by_id))
            moved = [message for message in found if day_of(message) != day]
            self.append(plan, moved)
            queued = set(self.queued(day))
            if waiting := [message for message in moved if message.id in queued]:
                self.dequeue(plan, day, [message.id for message in waiting])
                self.enqueue(plan, waiting)

    def amend(self, plan: Plan, messages: Iterable[Message], fields: Collection[str]) -> None:
        """Plan to give archived messages these fields, and to leave all else as it is."""
        for day, group in by_day(messages).items():
            new = {
                message.id: {
                    key: value for key, value in message.to_record().items() if key in fields
                }
                for message in group
            }
            plan.revise_records(self._file(day), partial(_amended, new))

    def between(self, start: datetime, end: datetime) -> Iterator[Message]:
        """From `start` on, and before `end`."""
        first, last = (moment.astimezone(UTC).date().isoformat() for moment in (start, end))
        for day in (day for day in self.days() if first <= day <= last):
            found = map(Message.from_record, read_records(self._file(day), lambda _: None))
            yield from (one for one in found if one and start <= one.timestamp < end)

    def disown(self, plan: Plan, messages: Collection[Message]) -> None:
        """Plan that the user's words are not in these after all: no note of them is to stand."""
        for day, group in by_day(messages).items():
            self.dequeue(plan, day, [message.id for message in group])
        if messages:
            plan.append(self._disowned, "".join(f"{message.id}\n" for message in messages))

    def ids_on(self, day: str) -> list[str]:
        """Many times quicker than reading the day's messages."""
        path = self._file(day)
        return [id.decode() for id in re.findall(_ID, path.read_bytes())] if path.exists() else []

    def keep_out(self, plan: Plan, ids: Iterable[str]) -> None:
        """Never add these messages again, although their transcripts still hold them."""
        plan.append(self._forgotten, "".join(f"{id}\n" for id in sorted(ids)))

    def kept_out(self) -> list[str]:
        return read_text(self._forgotten).split()

    def enqueue(self, plan: Plan, messages: Iterable[Message]) -> None:
        for day, group in by_day(filter(attrgetter("is_dialogue"), messages)).items():
            plan.append(self._queue / f"{day}.txt", "".join(f"{message.id}\n" for message in group))

    def dequeue(self, plan: Plan, day: str, ids: Collection[str]) -> None:
        plan.edit(self._queue / f"{day}.txt", partial(without_ids, set(ids)))

    def queued_days(self) -> list[str]:
        """The days of which messages wait for the observer, the newest first."""
        return sorted((path.stem for path in self._queue.glob("*.txt")), reverse=True)

    def queued(self, day: str) -> list[str]:
        return read_text(self._queue / f"{day}.txt").split()

    def read(self, day: str, ids: Collection[str]) -> Iterator[Message]:
        """The messages of a day that have these ids, in the order in which they were archived."""
        path = self._file(day)
        wanted = set(ids)
        if not wanted or not path.exists():
            return
        start = 0
        if len(wanted) <= _FEW:  # they are usually near the end of a long file, or not in it
            positions = _positions(path, wanted)
            wanted, start = set(positions), min(positions.values(), default=0)
        with path.open("rb") as file:
            file.seek(start)
            while wanted and (line := file.readline()):
                record = parse_record(line)
                if (
                    record
                    and record.get("id") in wanted
                    and (message := Message.from_record(record))
                ):
                    wanted.discard(message.id)
                    yield message

    def append(self, plan: Plan, messages: Iterable[Message]) -> None:
        """Unlike `add`, this does not look whether they are new."""
        for day, group in by_day(messages).items():
            plan.append_records(self._file(day), map(Message.to_record, group))

    def _known_among(self, ids: set[str]) -> set[str]:
        """At least those of `ids` that are archived. Looking for a few beats listing them all."""
        days = self.days() if ids else ()
        if self._ids is None and len(ids) <= _FEW:
            return {id for day in days for id in _positions(self._file(day), ids)}
        archived = (id for day in days for id in self.ids_on(day))
        if not self._has_scanned:  # holding every id pays only if there is a second batch
            self._has_scanned = True
            return ids.intersection(archived)
        if self._ids is None:
            self._ids = set(archived)
        return self._ids

    def days(self) -> list[str]:
        return [path.stem for path in self._folder.glob("*.jsonl")]

    def _file(self, day: str) -> Path:
        return self._folder / f"{day}.jsonl"


def day_of(message: Message) -> str:
    return message.timestamp.astimezone(UTC).date().isoformat()


def session_mark(host: str, session: str) -> str:
    """Enough to count the sessions in which one thing was said."""
    return digest(host, session, length=4)


def by_day(messages: Iterable[Message]) -> dict[str, list[Message]]:
    days = defaultdict(list)
    for message in messages:
        days[day_of(message)].append(message)
    return days


def without_ids(gone: Container[str], text: str) -> str | None:
    """An edit of a file that lists ids."""
    return "".join(f"{id}\n" for id in text.split() if id not in gone) or None


def _revised(day: str, by_id: Mapping[str, Message], record: Record) -> Record | None:
    if (message := by_id.get(str(record.get("id")))) is None:
        return record
    return record | message.to_record() if day_of(message) == day else None


def _amended(new: Mapping[str, Record], record: Record) -> Record:
    return record | new.get(str(record.get("id")), {})


def _positions(path: Path, ids: set[str]) -> dict[str, int]:
    """Where the line of each id begins."""
    with _mapped(path) as data:
        found = {id: data.rfind(f'"{id}"'.encode()) for id in ids}
        return {id: data.rfind(b"\n", 0, at) + 1 for id, at in found.items() if at >= 0}


@contextmanager
def _mapped(path: Path) -> Iterator[mmap.mmap | bytes]:
    if not os.path.getsize(path):  # an empty file cannot be mapped
        yield b""
        return
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        yield data
