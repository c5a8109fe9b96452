"""What this machine and the remote last agreed on. It tells a deletion here from news there."""

import secrets
from collections.abc import Collection
from pathlib import Path

from total_recall.sharing.kinds.files import line_hashes
from total_recall.sharing.records import HEADER, Records, fingerprint
from total_recall.text.values import number
from total_recall.workspace.home import Workspace
from total_recall.workspace.plan import Plan
from total_recall.workspace.records import Record, read_json


class Base:
    """It holds only hashes."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._path: Path = workspace.paths.state / "sync-base.json"
        saved = read_json(self._path)
        self.fingerprints: dict[str, str] = saved.get("fingerprints", {})
        self.lines: dict[str, list[str]] = saved.get("lines", {})
        self._history: str = saved.get("history", "")
        self._revision: int = saved.get("revision", 0)

    def follow(self, header: Record) -> None:
        """A remote that was emptied, replaced or set back has deleted nothing."""
        history, revision = header.get("history"), int(number(header.get("revision"), 0, 2**50, 0))
        is_set_back = history == self._history and revision < self._revision
        if history != self._history or is_set_back:
            self.fingerprints, self.lines = {}, {}
        # Under a new name, so that the other machines notice too.
        self._history = str(history) if history and not is_set_back else secrets.token_hex(8)
        self._revision = revision

    def changed_in(self, records: Records) -> set[str]:
        return {
            key
            for key in {*records, *self.fingerprints}
            if fingerprint(records.get(key)) != self.fingerprints.get(key, "")
        }

    def next_header(self) -> Record:
        return HEADER | {"history": self._history, "revision": self._revision + 1}

    def save(self, remote: Records, keys: Collection[str], *, has_pushed: bool = False) -> None:
        """`keys` leaves out what could not be stored here, so that it never counts as deleted."""
        agreed = {key: record for key, record in remote.items() if key in keys}
        files = {key: record for key, record in agreed.items() if record["kind"] == "file"}
        saved = {
            "history": self._history,
            "revision": self._revision + has_pushed,
            "fingerprints": {key: fingerprint(record) for key, record in agreed.items()},
            "lines": {key: line_hashes(record["text"]) for key, record in files.items()},
        }
        plan = Plan()
        plan.write_json(self._path, saved)
        self._workspace.commit(plan)
