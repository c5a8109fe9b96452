"""Reads both sides of a sync, but for the days on which they are known to agree.

Messages and archived notes are nearly all of memory, and both sides keep them by day. The rest is
read every time. What the sides last agreed on tells a deletion here from news there.
"""

import json
import secrets
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from itertools import chain
from pathlib import Path

from total_recall.core.text.display import digest
from total_recall.core.text.values import batches, number
from total_recall.core.workspace.files import version_of
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import Record, read_json
from total_recall.core.workspace.scratch import Scratch
from total_recall.sharing.exchange import checked, records_in
from total_recall.sharing.remote import Remote
from total_recall.store.export_format import HEADER, UNDATED, Records, day_in, key_of
from total_recall.store.kinds import SHARED_KINDS, kind_named
from total_recall.store.kinds.files import line_hashes
from total_recall.store.kinds.notes import first_id, is_repeat
from total_recall.store.messages import Archive

_TABLE = "CREATE TABLE agreed (key PRIMARY KEY, fingerprint) WITHOUT ROWID"

_KEYS_PER_SEARCH = 200_000


class Base:
    """It holds only hashes. The fingerprints have a file for each day, which is read on demand."""

    def __init__(self, workspace: Workspace, header: Record) -> None:
        """`header` is the remote's. One that was emptied, replaced or set back deleted nothing."""
        self.path = workspace.paths.state / "sync-base.json"
        self._folder = workspace.paths.state / "sync-base"
        saved = read_json(self.path)
        history = header.get("history")
        self.revision = int(number(header.get("revision"), 0, 2**50, 0))
        is_same_history = bool(history) and history == saved.get("history")
        is_set_back = is_same_history and self.revision < saved.get("revision", 0)
        # Under a new name, so that the other machines notice too.
        self.history = str(history) if history and not is_set_back else secrets.token_hex(8)
        self._holds = is_same_history and not is_set_back
        self.lines: dict[str, list[str]] = saved.get("lines", {}) if self._holds else {}
        # The days on which both sides held the same, each with a stamp of its files on both.
        self.settled: dict[str, str] = saved.get("settled", {}) if self._holds else {}
        self._loaded = Scratch(_TABLE)

    def days(self) -> set[str]:
        return {path.stem for path in self._folder.glob("*.json")}

    def load(self, days: Iterable[str]) -> None:
        for day in days:
            self._loaded.write("REPLACE INTO agreed VALUES (?, ?)", self.of_day(day).items())

    def of_day(self, day: str) -> Mapping[str, str]:
        return read_json(self.file_of(day)) if self._holds else {}

    def fingerprint(self, key: str) -> str:
        """Empty unless it is among the days that are loaded."""
        found = self._loaded.read("SELECT fingerprint FROM agreed WHERE key = ?", key)
        return str(next(found, [""])[0])

    def next_header(self) -> Record:
        return HEADER | {"history": self.history, "revision": self.revision + 1}

    def file_of(self, day: str) -> Path:
        return self._folder / f"{day}.json"


class Sides:
    def __init__(self, workspace: Workspace, remote: Remote) -> None:
        """`fetched` begins with the remote's undated records. `read` adds the others."""
        self._workspace = workspace
        self._remote = remote
        self.base = Base(workspace, remote.header())
        self.fetched = Records()
        self.problems: list[str] = []
        self.skipped: set[str] = set()
        self._fetched_days: set[str] = set()
        self._there = remote.versions()
        self._here: dict[str, str] = {}
        self._fetch([UNDATED])

    def read(self, *, whole: bool) -> Records:
        """Returns the workspace's side. Call it `at_rest`."""
        self._here = _versions_in(self._workspace)
        settled = {} if whole else self.base.settled
        self.skipped = {day for day, stamp in settled.items() if stamp == self._stamp(day)}
        while True:
            self._fetch((self._there.keys() | self.base.days()) - self.skipped)
            ours = self.read_ours_again()
            if not (involved := self._skipped_but_involved(ours)):
                return ours
            self.skipped -= involved

    def read_ours_again(self) -> Records:
        # The stamps come first, so that an edit by hand during the reading shows the next time.
        self._here = _versions_in(self._workspace)
        return Records(records_in(self._workspace, self.skipped))

    def save_base(
        self, theirs: Records, ours: Records, is_agreed: Callable[[str], bool], *, has_pushed: bool
    ) -> None:
        """`theirs` is what the remote holds now, and `ours` is from the latest reading.

        What could not be stored here is not agreed, so that it never counts as deleted.
        """

        def agreed_on(day: str, _: str) -> str | None:
            """An edit, so that the days are not all in memory at once."""
            agreed = {key: one for key, one in theirs.fingerprints(day).items() if is_agreed(key)}
            return json.dumps(agreed, sort_keys=True) + "\n" if agreed else None

        if has_pushed:
            self._there = self._remote.versions()
        # A bad line of the remote is reported until it is gone.
        days = theirs.days() - {UNDATED} if has_pushed or not self.problems else set()
        # The number of a repeat depends on the other days.
        days -= set(map(day_in, filter(is_repeat, ours.of_kind("note"))))
        settled = {day: self._stamp(day) for day in days if self._agree_on(day, theirs, ours)}
        settled = {day: self.base.settled[day] for day in self.skipped} | settled
        files = (record for record in theirs.of_kind("file") if is_agreed(key_of(record)))
        saved = {
            "history": self.base.history,
            "revision": self.base.revision + has_pushed,
            "lines": {key_of(record): line_hashes(record["text"]) for record in files},
            "settled": dict(sorted(settled.items())),
        }
        plan = Plan()
        for day in sorted((theirs.days() | self.base.days()) - self.skipped):
            plan.edit(self.base.file_of(day), partial(agreed_on, day))
        plan.write_json(self.base.path, saved)
        self._workspace.commit(plan)

    def _agree_on(self, day: str, theirs: Records, ours: Records) -> bool:
        """A file into which somebody has put another day's message must always be read."""
        held = ours.fingerprints(day)
        filed = ({"kind": "message", "id": id} for id in Archive(self._workspace).ids_on(day))
        return held == theirs.fingerprints(day) and all(key_of(one) in held for one in filed)

    def _fetch(self, wanted: Iterable[str]) -> None:
        days = set(wanted) - self._fetched_days
        self._fetched_days |= days
        self.base.load(days)
        lines = self._remote.lines(days, self.problems)
        self.fetched.add(checked(self._workspace, lines, self.problems, self.base.fingerprint))

    def _skipped_but_involved(self, ours: Records) -> set[str]:
        """Days that a record belongs to, or that hold the id of a new record or of a repeat."""
        if not self.skipped:
            return set()
        involved = self.skipped & (ours.days() | self.fetched.days())
        repeats = filter(is_repeat, self.fetched.of_kind("note"))
        repeated = (key_of(note | {"id": first_id(note)}) for note in repeats)
        keys = chain(ours.all_keys(), self.fetched.all_keys(), repeated)
        new_keys = (key for key in keys if not self.base.fingerprint(key))
        for new in map(set, batches(new_keys, _KEYS_PER_SEARCH)):
            involved |= {day for day in self.skipped if not new.isdisjoint(self.base.of_day(day))}
        return involved

    def _stamp(self, day: str) -> str:
        return digest(self._here.get(day, ""), self._there.get(day, ""), length=16)


def _versions_in(workspace: Workspace) -> dict[str, str]:
    """For each day, a text that changes whenever one of its files does."""
    versions: dict[str, str] = defaultdict(str)
    for kind in map(kind_named, SHARED_KINDS):
        for day, path in kind.day_files(workspace).items():
            versions[day] += version_of(path)
    return versions
