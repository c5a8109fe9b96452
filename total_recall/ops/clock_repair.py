"""Undoes what a clock that was ahead has done: its dates, and all that it took for old."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import date, datetime, timedelta
from functools import partial
from pathlib import Path

from total_recall.core.clock import parse_time, stamp
from total_recall.core.text.encoding import read_leniently
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import Record, read_json
from total_recall.ops.notes import take_from_archive
from total_recall.ops.schedule.table import standstill
from total_recall.store.events.insights import rumination_files
from total_recall.store.messages import Archive
from total_recall.store.notes.note import DROPPED, Note, parse_day
from total_recall.store.notes.notebook import (
    Entry,
    add_to_archive,
    add_to_working_memory,
    read_entries,
    replace_entries,
)
from total_recall.store.vault.node_file import change_node
from total_recall.store.vault.store import Vault

# What a wrong run has stamped lies this near to it: a late message, or the end of a pause.
_BEFORE, _AFTER = timedelta(days=1), timedelta(days=8)
_TIME = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ|(?<![\w.:-])\d{10}(?![\w:-])"


def repair(
    workspace: Workspace, left: datetime, landed: datetime, last: datetime, state: Mapping[str, str]
) -> None:
    """The clock jumped from `left` to `landed`, and stayed ahead until `last`."""
    with workspace.lock("sync"), standstill(workspace):
        if "landed" not in read_json(workspace.paths.clock):
            return  # another command was first
        plan = _Repair(workspace, left, landed, last).plan()
        plan.write_json(workspace.paths.clock, state)
        workspace.commit(plan)
    workspace.warn(
        f"the clock was ahead, at {stamp(landed)}; what it dated or took for old is put right"
    )


class _Repair:
    def __init__(
        self, workspace: Workspace, left: datetime, landed: datetime, last: datetime
    ) -> None:
        self._workspace = workspace
        self._paths = workspace.paths
        self._start, self._last = landed - _BEFORE, last
        self._error = landed - left
        self._plan = Plan()

    def plan(self) -> Plan:
        self._messages()
        self._notes()
        for node in Vault(self._workspace).nodes():
            change_node(
                self._plan,
                node,
                created=self._right(node.created),
                updated=self._right(node.updated),
            )
        self._plan.revise_records(self._workspace.paths.reminders, self._reminder)
        for path in filter(self._is_of_wrong_day, rumination_files(self._workspace)):
            today = path.with_stem(str(self._workspace.today()))
            self._plan.append(today, self._with_right_times(read_leniently(path)))
            self._plan.delete(path)
        # Events that seemed to have expired are read again.
        for path in (self._paths.state / "cursors").glob("bus-*.jsonl"):
            self._plan.revise_records(
                path, lambda one: None if self._is_wrong(one.get("at")) else one
            )
        for path in self._bookkeeping():
            self._plan.edit(path, self._with_right_times)
        return self._plan

    def _messages(self) -> None:
        archive = Archive(self._workspace)
        days = (
            path.stem
            for path in self._paths.sessions.glob("*.jsonl")
            if self._is_of_wrong_day(path)
        )
        wrong = (message for day in days for message in archive.read(day, archive.ids_on(day)))
        archive.revise(
            self._plan, [replace(one, timestamp=self._right(one.timestamp)) for one in wrong]
        )

    def _notes(self) -> None:
        """The next night archives again whatever is really old, or really replaced."""
        paths, redated = self._paths, []
        for path in (paths.observations, *paths.archive.glob("observations/*.md")):
            entries = self._entries(path, read_leniently(path))
            for entry in entries:
                note, archived = entry.note, parse_day(entry.note.tags.get("archived", ""))
                if self._is_wrong_day(note.day):
                    day, line = self._redated(note)
                    if not note.is_hook and note.tags.get("reason") != DROPPED:
                        redated += [(day, one) for one in (line, *entry.lines[1:])]
                    elif not note.is_hook:
                        add_to_archive(self._plan, paths, [(day, line)])
                elif self._is_wrong_day(archived) and note.tags.get("reason") not in (
                    DROPPED,
                    "removed",
                ):
                    take_from_archive(self._workspace, self._plan, path, entry)
            if any(self._is_wrong_day(entry.note.day) for entry in entries):
                self._plan.edit(path, partial(self._without_wrong_days, path))
        add_to_working_memory(self._plan, paths, redated)

    def _redated(self, note: Note) -> tuple[date, str]:
        zone = self._workspace.zone
        said = parse_time(f"{note.day}T{note.time.zfill(5) if note.time else '12:00'}", zone)
        right = min((said or self._last) - self._error, self._workspace.now()).astimezone(zone)
        about = right.date() if self._is_wrong_day(note.about) else note.about
        note = replace(note, day=right.date(), time=note.time and f"{right:%H:%M}", about=about)
        return right.date(), note.line()

    def _without_wrong_days(self, path: Path, text: str) -> str:
        wrong = (entry for entry in self._entries(path, text) if self._is_wrong_day(entry.note.day))
        return replace_entries(text, {entry.start: (entry, []) for entry in wrong})

    def _reminder(self, record: Record) -> Record:
        if self._is_wrong(record.get("created_at")):
            times = {key: parse_time(record.get(key)) for key in ("created_at", "trigger_at")}
            record = record | {key: stamp(self._right(time)) for key, time in times.items() if time}
        if record.get("status") == "delivered" and self._is_wrong(record.get("delivered_at")):
            return record | {"status": "pending", "delivered_at": None, "shown_until": None}
        return record

    def _bookkeeping(self) -> Iterator[Path]:
        """Pauses, cooldowns and the times of the last runs."""
        paths = self._paths
        yield from (path for path in paths.state.glob("*.json") if path != paths.clock)
        yield from (*paths.sensor_state.glob("*.json"), *paths.logs.glob("runs/*.json"))
        yield from (
            *paths.rumination.glob("*.json"),
            paths.follow_ups,
            self._workspace.paths.erasures,
        )
        yield from (*paths.memory.glob(".*-last-run"), *paths.memory.glob(".*.json"))

    def _with_right_times(self, text: str) -> str:
        def right(found: re.Match[str]) -> str:
            moment = parse_time(found[0])
            if not moment or not self._is_wrong(moment):
                return found[0]
            return (
                f"{self._right(moment).timestamp():.0f}"
                if found[0].isdigit()
                else stamp(self._right(moment))
            )

        return re.sub(_TIME, right, text)

    def _right(self, moment: datetime) -> datetime:
        """As if the wrong runs had followed the last right one."""
        if not self._is_wrong(moment):
            return moment
        right = moment - self._error
        return min(right, self._workspace.now()) if moment <= self._last else right

    def _is_wrong(self, written: object) -> bool:
        moment = parse_time(written)
        return moment is not None and self._start <= moment <= self._last + _AFTER

    def _is_wrong_day(self, day: date | None) -> bool:
        return day is not None and self._start.date() <= day <= (self._last + _BEFORE).date()

    def _is_of_wrong_day(self, path: Path) -> bool:
        return self._is_wrong_day(parse_day(path.stem))

    def _entries(self, path: Path, text: str) -> list[Entry]:
        return read_entries(text, parse_day(path.stem))
