"""What the user's own agents used, by their transcripts.

Each is read on from where the last reading stopped. What was found is kept under `derived/`:
ids, times, models and counts, and no text.
"""

import os
import re
import sqlite3
from collections.abc import Iterator
from datetime import date, datetime, time
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from total_recall.agents.transcripts import stores, usage
from total_recall.agents.transcripts.transcript import Transcript
from total_recall.agents.transcripts.usage import Tokens
from total_recall.core.clock import parse_time
from total_recall.core.errors import explain
from total_recall.core.text.digest import digest
from total_recall.core.text.display import one_line, shorten
from total_recall.core.text.redact import redact
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.privacy import Projects, excluded_patterns
from total_recall.core.workspace.progress import progress
from total_recall.core.workspace.records import Record
from total_recall.store.capture.sources import DATABASES, Cursors

_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"


class Use(NamedTuple):
    """One request of an agent to its model."""

    day: date
    host: str
    model: str
    tokens: Tokens


def agents_use(workspace: Workspace, first_day: date) -> list[Use]:
    since = datetime.combine(first_day, time(), workspace.zone).timestamp()
    readings, uses, today = _Readings(workspace), [], workspace.today()
    for store in stores(workspace):
        if store.name not in usage.READERS:
            continue
        found: Record = {}
        for state in readings.of(store.name, store.roots, since):
            for key, row in state.get("requests", {}).items():
                _merge(found, key, row)
        for seconds, model, *counts in found.values():
            day = datetime.fromtimestamp(seconds, workspace.zone).date()
            if first_day <= day <= today:
                uses.append(Use(day, store.name, model, Tokens(*counts)))
    readings.save()
    return uses


def _merge(found: Record, key: str, row: list[Any]) -> None:
    """A row is a time, a model and tokens. Of repeats, the first time and the fullest count."""
    if known := found.get(key):
        fullest = max(known, row, key=lambda each: sum(each[2:]))
        row = [min(known[0], row[0]), *fullest[1:]]
    found[key] = row


class _Readings:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._projects = Projects(workspace)
        patterns = excluded_patterns(workspace)
        self._is_selective = bool(patterns)
        # What was read under other privacy settings does not hold under these.
        self._file = workspace.paths.derived / "usage" / f"{digest(*sorted(patterns))}.json"
        self._cursors = Cursors(workspace, self._file)

    def of(self, host: str, roots: list[Path], since: float) -> Iterator[Record]:
        """The state of each transcript that changed since then, and of those that it copies."""
        try:
            paths = [path for root in roots for path in usage.transcripts(host, str(root))]
        except OSError as error:
            self._workspace.warn(f"{explain(error)}; its usage is left out")
            return
        waiting = [path for path in paths if _may_have_changed(path, since)]
        older: dict[str, list[str]] = {}
        for path in set(paths) - set(waiting):
            if thread := re.search(_UUID, os.path.basename(path)):
                older.setdefault(thread[0], []).append(path)
        with progress(f"Reading {host}", len(waiting)) as advance:
            while waiting:
                state = self._read(host, waiting.pop())
                # A fork repeats its parent under new times, and only the parent has the true ones.
                parents = [
                    path for id in state.get("copies_from", ()) for path in older.pop(id, ())
                ]
                waiting += parents
                advance(1 - len(parents))
                yield state

    def save(self) -> None:
        if self._workspace.dry_run:
            return
        plan = Plan()
        self._cursors.drop(self._cursors.gone(()))
        self._cursors.save(plan)
        for other in set(self._file.parent.glob("*.json")) - {self._file}:
            plan.delete(other)
        self._workspace.commit(plan)

    def _read(self, host: str, path: str) -> Record:
        state = self._cursors.state(path)
        if version := self._cursors.unread([path]).get(path):
            try:
                with Transcript(self._workspace, path, state) as transcript:
                    for cwd, request in usage.requests(host, transcript):
                        self._keep(state, cwd, request)
                    transcript.redact_state()
            except (OSError, ValueError, sqlite3.Error) as error:
                reason = str(error.strerror if isinstance(error, OSError) else error)
                self._workspace.warn(f"{path}: {reason}; its usage may be left out")
            else:
                self._cursors.advance(path, version, state)
        return state

    def _keep(self, state: Record, cwd: str, request: usage.Request) -> None:
        moment = parse_time(request.time)
        if moment and not (self._is_selective and self._projects.of(cwd) is None):
            row = [int(moment.timestamp()), _shown(request.model), *request.tokens]
            _merge(state.setdefault("requests", {}), digest(request.key, length=16), row)


@cache
def _shown(model: str) -> str:
    return shorten(one_line(redact(model)), 80) or "unknown"


def _may_have_changed(path: str, since: float) -> bool:
    try:
        return path.endswith(DATABASES) or os.stat(path).st_mtime >= since
    except OSError:
        return True  # reading it will say what is wrong
