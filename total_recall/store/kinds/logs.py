"""The kinds that are lines of a file already. A record holds such a line as its "entry"."""

import re
from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from total_recall.core import limits
from total_recall.core.clock import parse_time
from total_recall.core.text.redact import storable, storable_values
from total_recall.core.text.values import strings
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record, parse_record, read_records
from total_recall.store.document import Document
from total_recall.store.events.actions import id_of_reminder, reminder_id
from total_recall.store.events.bus import BadEvent, Bus, Event
from total_recall.store.events.insights import cited_event_ids, parse_insight, parse_insights
from total_recall.store.export_format import fingerprint
from total_recall.store.kinds.kind import (
    TIME_OR_PATH,
    Arrival,
    Change,
    IndexedFile,
    Item,
    Kind,
    Walk,
)
from total_recall.store.messages import Archive
from total_recall.store.topics import line_id
from total_recall.store.vault.node import UNDATED
from total_recall.store.vault.store import Vault


class _Log(Kind):
    def read(self, workspace: Workspace, skipped: Container[str] = ()) -> Iterable[Record]:
        return [self._record(one) for path in self.files(workspace) for one in read_records(path)]

    def checked(self, record: Record, workspace: Workspace) -> Record:
        if not isinstance(record.get("entry"), dict):
            raise ValueError('its "entry" is not an object')
        return self._record(record["entry"])

    def write(self, arrival: Arrival, changes: Sequence[Change]) -> None:
        revised: dict[str, Record | None] = {}
        added = defaultdict(list)
        for ours, theirs, is_contested, _, in_sync in changes:
            if ours is None and theirs:
                added[self._path(arrival.workspace, theirs["entry"])].append(theirs["entry"])
            elif ours and theirs and is_contested:
                entry, *more = self._settled(ours["entry"], theirs["entry"], in_sync)
                revised |= {ours["id"]: entry} if entry != ours["entry"] else {}
                added[self._path(arrival.workspace, entry)] += more
            elif ours:
                revised[ours["id"]] = theirs and theirs["entry"]
        for path in self.files(arrival.workspace) if revised else ():
            arrival.plan.revise_records(path, lambda old: revised.get(self._id_of(old), old))
        for path, entries in added.items():
            arrival.plan.append_records(path, entries)

    def _record(self, entry: Record) -> Record:
        return {"kind": self.name, "id": self._id_of(entry), "entry": storable_values(entry)}

    def _id_of(self, entry: Record) -> str:
        return str(entry.get("id") or fingerprint(storable_values(entry)))

    def _settled(self, ours: Record, theirs: Record, in_sync: bool) -> list[Record]:
        """What takes the place of an entry that both sides have changed."""
        return [ours]

    def _path(self, workspace: Workspace, entry: Record) -> Path:
        """The file to which an entry is added."""
        path: Path = getattr(workspace.paths, f"{self.name}s")
        return path


class Erasures(_Log):
    """What each `forget` erased, as hashes."""


class _Said(_Log):
    """Entries that say something, which `forget` can name by an id."""

    is_removable = True

    def walk_file(self, walk: Walk, path: Path, text: str) -> str | None:
        return walk.records(text, lambda entry: walk.record(entry, partial(self._item, walk)))

    def walk_record(self, walk: Walk, record: Record) -> Record | None:
        entry = walk.record(record["entry"], partial(self._item, walk))
        return entry and record | {"entry": entry}

    def _item(self, walk: Walk, fields: Record, text: str) -> Item:
        # A topic counts as citing its results and the topic behind it.
        cited = (id for key in ("insight", "nodes", "root") for id in strings(fields.get(key)))
        created = parse_time(fields.get("created_at") or fields.get("created")) or UNDATED
        return Item(self._id_of(fields), self.name, text, tuple(cited), time=created.timestamp())


class Moves(_Log):
    """Those that have been made."""

    def read(self, workspace: Workspace, skipped: Container[str] = ()) -> Iterable[Record]:
        return [record for record in super().read(workspace) if "moved" in record["entry"]]


class Rejections(_Log):
    def write(self, arrival: Arrival, changes: Sequence[Change]) -> None:
        """The last word on a hash counts, so the lines must be in the order of their times."""
        super().write(arrival, changes)
        by_time = partial(sorted, key=lambda line: str((parse_record(line) or {}).get("at")))
        path = self._path(arrival.workspace, {})
        arrival.plan.edit(path, lambda text: "".join(by_time(text.splitlines(keepends=True))))


class Insights(_Said):
    """One run of rumination."""

    def _path(self, workspace: Workspace, entry: Record) -> Path:
        written = parse_time(entry.get("timestamp")) or workspace.now()
        return workspace.paths.rumination / f"{written.astimezone(workspace.zone).date()}.jsonl"

    def index(self, workspace: Workspace, path: Path, indexed: IndexedFile) -> str:
        runs = read_records(path, workspace.warn)
        dated = (run | {"timestamp": run.get("timestamp") or path.stem} for run in runs)
        indexed.replace(
            Document(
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
            for run in dated
            for insight in parse_insights(run, workspace.now(), workspace.zone)
        )
        return ""

    def _item(self, walk: Walk, fields: Record, text: str) -> Item:
        found = parse_insight(fields, walk.workspace.now(), walk.workspace.zone)
        return Item(found.id, "insight", text, found.sources, origin=found.origin)


class Reminders(_Said):
    def _id_of(self, entry: Record) -> str:
        return id_of_reminder(entry)

    def _settled(self, ours: Record, theirs: Record, in_sync: bool) -> list[Record]:
        """Two edits become two reminders. Delivery is no edit: each machine does it by itself."""
        mine, other = _as_edited(ours), _as_edited(theirs)
        if not in_sync or mine == other:
            return [theirs if ours.get("status") == "delivered" else ours]
        is_only_delivered = [
            one.get("status") == "delivered" and self._id_of(one) in _ids_as_added(one)
            for one in (ours, theirs)
        ]
        if any(is_only_delivered):
            return [theirs if is_only_delivered[0] else ours]
        return [ours, theirs | {"id": reminder_id(self._id_of(theirs), repr(other))}]


class Topics(_Said):
    """The research agenda."""

    def _id_of(self, entry: Record) -> str:
        return line_id(entry)

    def _settled(self, ours: Record, theirs: Record, in_sync: bool) -> list[Record]:
        """The notes and results of both are kept."""
        if not in_sync:
            return [ours]
        notes = strings([ours.get("notes") or None, theirs.get("notes") or None])
        notes = [one for one in notes if not any(one != other and one in other for other in notes)]
        nodes = strings([*strings(ours.get("nodes")), *strings(theirs.get("nodes"))])
        both = {"notes": " ".join(notes)[: limits.TOPIC_NOTES_CHARACTERS], "nodes": nodes}
        further = theirs if theirs.get("nodes") and not ours.get("nodes") else ours
        return [further | {key: value for key, value in both.items() if value}]


class Events(_Log):
    """Those that something cites. They stay off the bus, where they would count as news."""

    def read(self, workspace: Workspace, skipped: Container[str] = ()) -> Iterable[Record]:
        bus = Bus(workspace)
        cited = cited_event_ids(workspace) | {
            self._id_of(one) for one in read_records(workspace.paths.cited)
        }
        cited |= {id for node in Vault(workspace).nodes() for id in node.sources}
        return [self._record(event.to_record()) for event in bus.all_events() if event.id in cited]

    def checked(self, record: Record, workspace: Workspace) -> Record:
        return self._record(_event(super().checked(record, workspace), workspace).to_record())

    def walk_file(self, walk: Walk, path: Path, text: str) -> str | None:
        """A changed line would be a new event to the bus's readers, so a line goes whole."""
        lines = list(Bus(walk.workspace).each_line(text))
        kept = [line for line, event in lines if _keeps_event(walk, line, event)]
        return text if len(kept) == len(lines) else "".join(kept)

    def walk_record(self, walk: Walk, record: Record) -> Record | None:
        with suppress(BadEvent):
            return record if _keeps_event(walk, "", _event(record, walk.workspace)) else None
        return record

    def _path(self, workspace: Workspace, entry: Record) -> Path:
        return workspace.paths.cited


class Forgotten(Kind):
    """Ids that may not come back."""

    def read(self, workspace: Workspace, skipped: Container[str] = ()) -> Iterable[Record]:
        return [{"kind": "forgotten", "id": id} for id in Archive(workspace).kept_out()]

    def checked(self, record: Record, workspace: Workspace) -> Record:
        if not re.fullmatch(r"\S{1,200}", record["id"]):
            raise ValueError('its "id" is not one word')
        return {"kind": "forgotten", "id": record["id"]}

    def write(self, arrival: Arrival, changes: Sequence[Change]) -> None:
        ids = (change.theirs["id"] for change in changes if change.theirs)
        arrival.archive.keep_out(arrival.plan, ids)


def _as_edited(reminder: Record) -> tuple[object, ...]:
    return (
        reminder.get("reminder"),
        reminder.get("trigger_at"),
        reminder.get("status") == "dismissed",
    )


def _ids_as_added(reminder: Record) -> list[str]:
    """A reminder's id is made of its first words and time, so an edit of either shows."""
    is_users = reminder.get("origin") == "user"
    made = reminder_id(str(reminder.get("reminder")), str(reminder.get("trigger_at")))
    return [made] if is_users else [made, id_of_reminder(reminder)]


def _event(record: Record, workspace: Workspace) -> Event:
    return Event.from_record(record["entry"], workspace.now(), workspace.zone, id=record["id"])


def _keeps_event(walk: Walk, line: str, event: Event | None) -> bool:
    if event is None:
        return walk.line(line) == line
    # From the line, which holds whatever redaction would hide.
    written = parse_record(line) or event.payload
    own = {key: value for key, value in written.items() if not line or key not in Event.__slots__}
    text = "\n".join(dict.fromkeys([event.title, *_texts_in([own, written.get("payload")])]))
    said = event.timestamp.timestamp() if "timestamp" in written or not line else 0
    sources = tuple(strings(event.payload.get("sources")))  # of a look-up
    item = Item(event.id, "event", text, sources, origin="external", time=said)
    return walk.visit(item) is not None


def _texts_in(value: Any) -> Iterable[str]:
    if isinstance(value, Mapping):
        value = [each for key, each in value.items() if key not in ("key", "sources", "tags")]
    if isinstance(value, list):
        return [text for each in value for text in _texts_in(each)]
    return [value] if isinstance(value, str) and not re.fullmatch(TIME_OR_PATH, value) else []
