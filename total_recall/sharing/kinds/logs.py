"""The kinds that are lines of a file already. A record holds such a line as its "entry"."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

from total_recall.ambient.reminders.store import id_of_reminder, reminders_file
from total_recall.clock import parse_time
from total_recall.events.bus import Bus
from total_recall.events.event import Event
from total_recall.events.insights import cited_event_ids, rumination_files
from total_recall.forgetting.erasures import erasures_file
from total_recall.research.agenda import agenda_path, line_id
from total_recall.sessions.archive import Archive
from total_recall.sharing.kinds.kind import Arrival, Change
from total_recall.sharing.records import fingerprint
from total_recall.text.storable import storable_values
from total_recall.vault.store import Vault
from total_recall.vault.tombstones import tombstones_file
from total_recall.workspace.home import Workspace
from total_recall.workspace.records import Record, parse_record, read_records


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
        for ours, theirs, is_contested, _ in changes:
            if ours is None and theirs:
                added[self._path(arrival.workspace, theirs["entry"])].append(theirs["entry"])
            elif ours and (not is_contested or self._gives_way(ours["entry"])):
                revised[ours["id"]] = theirs and theirs["entry"]
        for path in self._paths(arrival.workspace) if revised else ():
            arrival.plan.revise_records(path, lambda old: revised.get(self._id_of(old), old))
        for path, entries in added.items():
            arrival.plan.append_records(path, entries)

    def _record(self, entry: Record) -> Record:
        return {"kind": self.KIND, "id": self._id_of(entry), "entry": storable_values(entry)}

    def _id_of(self, entry: Record) -> str:
        return str(entry.get("id") or fingerprint(storable_values(entry)))

    def _gives_way(self, entry: Record) -> bool:
        return False

    def _paths(self, workspace: Workspace) -> list[Path]:
        return [self._path(workspace, {})]

    def _path(self, workspace: Workspace, entry: Record) -> Path:
        raise NotImplementedError


class Erasures(_Log):
    KIND = "erasure"

    def _path(self, workspace: Workspace, entry: Record) -> Path:
        return erasures_file(workspace)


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

    def _gives_way(self, entry: Record) -> bool:
        """Delivery happens by itself on each machine. Anything else was the user's doing."""
        return entry.get("status") == "delivered"

    def _path(self, workspace: Workspace, entry: Record) -> Path:
        return reminders_file(workspace)


class Topics(_Log):
    """The research agenda."""

    KIND = "topic"

    def _id_of(self, entry: Record) -> str:
        return line_id(entry)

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


def _event(record: Record, workspace: Workspace) -> Event:
    return Event.from_record(record["entry"], workspace.now(), workspace.zone, id=record["id"])
