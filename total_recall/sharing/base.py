"""What this machine and the remote last agreed on. It tells a deletion here from news there."""

import json
import secrets
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import partial
from pathlib import Path

from total_recall.core.text.values import number
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import Record, read_json
from total_recall.core.workspace.scratch import Scratch
from total_recall.store.export_format import HEADER, key_of
from total_recall.store.kinds.files import line_hashes
from total_recall.store.record_table import Records

_TABLE = "CREATE TABLE agreed (key PRIMARY KEY, fingerprint) WITHOUT ROWID"


class Base:
    """It holds only hashes. The fingerprints have a file for each day, which is read on demand."""

    def __init__(self, workspace: Workspace, header: Record) -> None:
        """`header` is the remote's. One that was emptied, replaced or set back deleted nothing."""
        self._workspace = workspace
        self._path: Path = workspace.paths.state / "sync-base.json"
        self._folder = workspace.paths.state / "sync-base"
        saved = read_json(self._path)
        history = header.get("history")
        self._revision = int(number(header.get("revision"), 0, 2**50, 0))
        is_same_history = bool(history) and history == saved.get("history")
        is_set_back = is_same_history and self._revision < saved.get("revision", 0)
        # Under a new name, so that the other machines notice too.
        self._history = str(history) if history and not is_set_back else secrets.token_hex(8)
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
        return read_json(self._file(day)) if self._holds else {}

    def fingerprint(self, key: str) -> str:
        """Empty unless it is among the days that are loaded."""
        found = self._loaded.read("SELECT fingerprint FROM agreed WHERE key = ?", key)
        return str(next(found, [""])[0])

    def next_header(self) -> Record:
        return HEADER | {"history": self._history, "revision": self._revision + 1}

    def save(
        self,
        theirs: Records,
        is_agreed: Callable[[str], bool],
        skipped: Collection[str],
        settled: Mapping[str, str],
        *,
        has_pushed: bool,
    ) -> None:
        """What could not be stored here is not agreed, so that it never counts as deleted.

        The `skipped` days stay as they are.
        """
        files = (record for record in theirs.of_kind("file") if is_agreed(key_of(record)))
        kept = {day: self.settled[day] for day in skipped}
        saved = {
            "history": self._history,
            "revision": self._revision + has_pushed,
            "lines": {key_of(record): line_hashes(record["text"]) for record in files},
            "settled": dict(sorted((kept | dict(settled)).items())),
        }
        plan = Plan()
        for day in sorted((theirs.days() | self.days()).difference(skipped)):
            plan.edit(self._file(day), partial(_agreed_on, theirs, is_agreed, day))
        plan.write_json(self._path, saved)
        self._workspace.commit(plan)

    def _file(self, day: str) -> Path:
        return self._folder / f"{day}.json"


def _agreed_on(theirs: Records, is_agreed: Callable[[str], bool], day: str, _: str) -> str | None:
    """An edit, so that the days are not all in memory at once."""
    agreed = {key: version for key, version in theirs.fingerprints(day).items() if is_agreed(key)}
    return json.dumps(agreed, sort_keys=True) + "\n" if agreed else None
