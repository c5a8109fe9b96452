"""The kinds that are lines of a file already. A record holds such a line as its "entry"."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

from total_recall.core.clock import parse_time
from total_recall.core.text.storable import storable_values
from total_recall.core.text.values import strings
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record, parse_record, read_records
from total_recall.store.erase.erasures import erasures_file
from total_recall.store.events.bus import Bus
from total_recall.store.events.event import Event
from total_recall.store.events.insights import cited_event_ids, rumination_files
from total_recall.store.export_format import fingerprint
from total_recall.store.kinds.kind import Arrival, Change
from total_recall.store.messages.archive import Archive
from total_recall.store.reminders import id_of_reminder, reminder_id, reminders_file
from total_recall.store.topics import MAX_NOTES, agenda_path, line_id
from total_recall.store.vault.store import Vault
from total_recall.store.vault.tombstones import tombstones_file


class _Log:
    KIND: str

    def read(self, workspace: Workspace) -> Iterable[Record]:
        paths = self._paths(workspace)
        return [self._record(entry) for path in paths for entry in read_records(path)]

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
        for path in self._paths(arrival.workspace) if revised else ():
            arrival.plan.revise_records(path, lambda old: revised.get(self._id_of(old), old))
        for path, entries in added.items():
            arrival.plan.append_records(path, entries)

    def _record(self, entry: Record) -> Record:
        return {"kind": self.KIND, "id": self._id_of(entry), "entry": storable_values(entry)}

    def _id_of(self, entry: Record) -> str:
        return str(entry.get("id") or fingerprint(storable_values(entry)))

    def _settled(self, ours: Record, theirs: Record, in_sync: bool) -> list[Record]:
        """What takes the place of an entry that both sides have changed."""
        return [ours]

    def _paths(self, workspace: Workspace) -> list[Path]:
        return [self._path(workspace, {})]

    def _path(self, workspace: Workspace, entry: Record) -> Path:
        raise NotImplementedError


class Erasures(_Log):
    KIND = "erasure"

    def _path(self, workspace: Workspace, entry: Record) -> Path:
        return erasures_file(workspace)


class Moves(_Log):
    """Those that have been made."""

    KIND = "move"

    def read(self, workspace: Workspace) -> Iterable[Record]:
        return [record for record in super().read(workspace) if "moved" in record["entry"]]

    def _path(self, workspace: Workspace, entry: Record) -> Path:
        return workspace.paths.moves


class Rejections(_Log):
    KIND = "tombstone"

    def write(self, arrival: Arrival, changes: Sequence[Change]) -> None:
        """The last word on a hash counts, so the lines must be in the order of their times."""
        super().write(arrival, changes)
        by_time = partial(sorted, key=lambda line: str((parse_record(line) or {}).get("at")))
        path = self._path(arrival.workspace, {})
        arrival.plan.edit(path, lambda text: "".join(by_time(text.splitlines(keepends=True))))

    def _path(self, workspace: Workspace, entry: Record) -> Path:
        return tombstones_file(workspace)


class Insights(_Log):
    """One run of rumination."""

    KIND = "insights"

    def _paths(self, workspace: Workspace) -> list[Path]:
        return rumination_files(workspace)

    def _path(self, workspace: Workspace, entry: Record) -> Path:
        written = parse_time(entry.get("timestamp")) or workspace.now()
        return workspace.paths.rumination / f"{written.astimezone(workspace.zone).date()}.jsonl"


class Reminders(_Log):
    KIND = "reminder"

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

    def _path(self, workspace: Workspace, entry: Record) -> Path:
        return reminders_file(workspace)


class Topics(_Log):
    """The research agenda."""

    KIND = "topic"

    def _id_of(self, entry: Record) -> str:
        return line_id(entry)

    def _settled(self, ours: Record, theirs: Record, in_sync: bool) -> list[Record]:
        """The notes and results of both are kept."""
        if not in_sync:
            return [ours]
        notes = strings([ours.get("notes") or None, theirs.get("notes") or None])
        notes = [one for one in notes if not any(one != other and one in other for other in notes)]
        nodes = strings([*strings(ours.get("nodes")), *strings(theirs.get("nodes"))])
        both = {"notes": " ".join(notes)[:MAX_NOTES], "nodes": nodes}
        further = theirs if theirs.get("nodes") and not ours.get("nodes") else ours
        return [further | {key: value for key, value in both.items() if value}]

    def _path(self, workspace: Workspace, entry: Record) -> Path:
        return agenda_path(workspace)


class Events(_Log):
    """Those that something cites. They stay off the bus, where they would count as news."""

    KIND = "event"

    def read(self, workspace: Workspace) -> Iterable[Record]:
        bus = Bus(workspace)
        cited = cited_event_ids(workspace) | {
            self._id_of(one) for one in read_records(bus.cited_path)
        }
        cited |= {id for node in Vault(workspace).nodes() for id in node.sources}
        return [self._record(event.to_record()) for event in bus.all_events() if event.id in cited]

    def checked(self, record: Record, workspace: Workspace) -> Record:
        return self._record(_event(super().checked(record, workspace), workspace).to_record())

    def _path(self, workspace: Workspace, entry: Record) -> Path:
        return Bus(workspace).cited_path


class Forgotten:
    """Ids that may not come back."""

    def read(self, workspace: Workspace) -> Iterable[Record]:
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
