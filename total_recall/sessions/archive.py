"""The archive: one JSONL file per UTC day, and beside it the queue of what is not observed yet."""

import json
import mmap
import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, date
from pathlib import Path

from total_recall.sessions.message import Message
from total_recall.text.encoding import read_text
from total_recall.workspace.home import Workspace
from total_recall.workspace.plan import Plan
from total_recall.workspace.records import parse_record

# Up to this many ids are searched for one by one.
_FEW = 8


class Archive:
    """To add messages, hold `workspace.lock("archive")` from before `add` until the commit."""

    def __init__(self, workspace: Workspace) -> None:
        self._folder = workspace.paths.sessions
        # The queue lists ids, not offsets, so no edit of the archive can put it out of step.
        self._queue = workspace.paths.state / "unobserved"
        self._forgotten = workspace.paths.state / "forgotten.txt"
        self._ids: set[str] | None = None

    def add(self, plan: Plan, messages: Iterable[Message]) -> list[Message]:
        """Plan to store those messages that are new, and return them."""
        given = list(messages)
        known = self._known_among({message.id for message in given})
        known.update(self.kept_out())
        new = []
        for message in given:
            if message.id not in known:
                known.add(message.id)
                new.append(message)
        for day, group in by_day(new).items():
            plan.append_records(self._folder / f"{day}.jsonl", map(Message.to_record, group))
        return new

    def keep_out(self, plan: Plan, ids: Iterable[str]) -> None:
        """Never add these messages again, although their transcripts still hold them."""
        plan.append(self._forgotten, "".join(f"{id}\n" for id in sorted(ids)))

    def kept_out(self) -> list[str]:
        return read_text(self._forgotten).split()

    def enqueue(self, plan: Plan, messages: Iterable[Message]) -> None:
        for day, group in by_day(messages).items():
            plan.append(self._queue / f"{day}.txt", "".join(f"{message.id}\n" for message in group))

    def dequeue(self, plan: Plan, day: str, ids: Collection[str]) -> None:
        done = set(ids)
        plan.edit(
            self._queue / f"{day}.txt",
            lambda text: "".join(f"{id}\n" for id in text.split() if id not in done) or None,
        )

    def queued(self) -> dict[str, list[str]]:
        """The ids that wait for the observer, by day, the newest day first."""
        paths = sorted(self._queue.glob("*.txt"), reverse=True)
        return {path.stem: read_text(path).split() for path in paths}

    def read(self, day: str, ids: Collection[str]) -> Iterator[Message]:
        """The messages of a day that have these ids, in the order in which they were archived."""
        path = self._folder / f"{day}.jsonl"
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

    def turn_before(self, message: Message) -> Message | None:
        """The previous message of its session, if that is from the same day or the day before."""
        today = message.timestamp.astimezone(UTC).toordinal()
        for day in (today, max(today - 1, 1)):
            path = self._folder / f"{date.fromordinal(day)}.jsonl"
            if path.exists() and (found := _last_of_session(path, message)):
                return found
        return None

    def _known_among(self, ids: set[str]) -> set[str]:
        """At least those of `ids` that are archived. Looking for a few beats listing them all."""
        paths = self._folder.glob("*.jsonl") if ids else ()
        if self._ids is None and len(ids) <= _FEW:
            return {id for path in paths for id in _positions(path, ids)}
        if self._ids is None:
            self._ids = {
                id.decode()
                for path in paths
                for id in re.findall(rb'"id": ?"(m-\w+)"', path.read_bytes())
            }
        return self._ids


def day_of(message: Message) -> str:
    return message.timestamp.astimezone(UTC).date().isoformat()


def by_day(messages: Iterable[Message]) -> dict[str, list[Message]]:
    days = defaultdict(list)
    for message in messages:
        days[day_of(message)].append(message)
    return days


def _positions(path: Path, ids: set[str]) -> dict[str, int]:
    """Where the line of each id begins."""
    with _mapped(path) as data:
        found = {id: data.rfind(f'"{id}"'.encode()) for id in ids}
        return {id: data.rfind(b"\n", 0, at) + 1 for id, at in found.items() if at >= 0}


def _last_of_session(path: Path, message: Message) -> Message | None:
    """Before the message's own line, if the file has that."""
    key = f'"session":{json.dumps(message.session, ensure_ascii=False)}'.encode(errors="replace")
    with _mapped(path) as data:
        end = _positions(path, {message.id}).get(message.id, len(data))
        if (at := data.rfind(key, 0, end)) < 0:
            return None
        line = data[data.rfind(b"\n", 0, at) + 1 : data.find(b"\n", at)]
    found = Message.from_record(parse_record(line) or {})
    return found if found and found.host == message.host else None


@contextmanager
def _mapped(path: Path) -> Iterator[mmap.mmap | bytes]:
    if not os.path.getsize(path):  # an empty file cannot be mapped
        yield b""
        return
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        yield data
