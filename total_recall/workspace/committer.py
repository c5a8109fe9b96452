"""The one committer: lock, finish any pending journal, write the new journal, apply it."""

import codecs
import json
import os
from pathlib import Path

from total_recall.errors import Failure
from total_recall.workspace import disk
from total_recall.workspace.locks import locked
from total_recall.workspace.plan import Plan
from total_recall.workspace.steps import Append, Replace, Step, work_out

_UNDO_DEPTH = 10


class Committer:
    def __init__(self, root: Path, state: Path) -> None:
        self._root = root
        self._lock = state / "locks" / "write.lock"
        self._undo = state / "undo"
        self.journal = state / "journal.json"

    def commit(self, plan: Plan) -> list[Path]:
        """Returns the files that really changed."""
        with locked(self._lock):
            self._finish_journal()
            steps = work_out(plan)
            for step in steps:
                require_writable(step.path)
            if plan.undo_label:
                steps += self._undo_steps(plan.undo_label, steps)
            # One rename is atomic by itself.
            needs_journal = len(steps) > 1 or any(isinstance(step, Append) for step in steps)
            if needs_journal:
                disk.replace(self.journal, self._dump(plan.undo_label, steps))
            _apply(steps, again=False)
            if needs_journal:
                disk.remove(self.journal)
        return [step.path for step in steps]

    def recover(self) -> None:
        """Finish a commit that was cut short, so that cursors and effects agree."""
        if self.journal.exists():
            with locked(self._lock):
                self._finish_journal()

    def undo_records(self) -> list[Path]:
        """Oldest first."""
        return sorted(self._undo.glob("*.json"))

    def load(self, record: Path) -> tuple[str, list[Step]]:
        """The label and the steps of a journal or an undo record."""
        try:
            saved = json.loads(record.read_bytes())
            return saved["label"], [self._load_step(**step) for step in saved["steps"]]
        except (ValueError, KeyError, TypeError) as error:
            raise Failure(
                f"{record} is damaged ({error}); move it away to go on without it"
            ) from None

    def _finish_journal(self) -> None:
        if self.journal.exists():
            _apply(self.load(self.journal)[1], again=True)
            disk.remove(self.journal)

    def _undo_steps(self, label: str, steps: list[Step]) -> list[Step]:
        reversible = [step for step in steps if step.path.suffix == ".md"]
        if not reversible:
            return []
        records = self.undo_records()
        number = int(records[-1].stem) + 1 if records else 1
        return [
            Replace(self._undo / f"{number:08}.json", None, self._dump(label, reversible)),
            *(Replace(old, None, None) for old in records[: 1 - _UNDO_DEPTH]),
        ]

    def _dump(self, label: str, steps: list[Step]) -> bytes:
        saved = b", ".join(map(self._dump_step, steps))
        return b'{"label": %b, "steps": [%b]}' % (_json(label), saved)

    def _dump_step(self, step: Step) -> bytes:
        fields = step._asdict().items()
        return b"{%b}" % b", ".join(
            b"%b: %b" % (_json(key), self._dump_field(value)) for key, value in fields
        )

    def _dump_field(self, value: object) -> bytes:
        if isinstance(value, Path):  # relative, so that a workspace can move
            value = str(
                value.relative_to(self._root) if value.is_relative_to(self._root) else value
            )
        if not isinstance(value, bytes):
            return _json(value)
        # In pieces: one emoji makes Python hold a whole string at four bytes a character.
        pieces = (value[start : start + 2**20] for start in range(0, len(value), 2**20))
        texts = codecs.iterdecode(pieces, "utf-8", "surrogateescape")
        return b'"%b"' % b"".join(_json(text)[1:-1] for text in texts)

    def _load_step(
        self,
        path: str,
        offset: int = 0,
        data: str = "",
        before: str | None = None,
        after: str | None = None,
        shared: bool = False,
        executable: bool | None = None,
    ) -> Step:
        if data:
            return Append(self._root / path, offset, data.encode(errors="surrogateescape"))
        old, new = (
            None if text is None else text.encode(errors="surrogateescape")
            for text in (before, after)
        )
        return Replace(self._root / path, old, new, shared, executable)


def _json(value: object) -> bytes:
    return json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace")


def _apply(steps: list[Step], *, again: bool) -> None:
    for step in steps:
        step.apply(again=again)
    disk.sync([step.path for step in steps if isinstance(step, Append)])


def require_writable(path: Path) -> None:
    """Refuse before the journal is written: a step that cannot succeed would block all others."""
    folder = next(parent for parent in path.parents if parent.exists())
    for place in (folder, path) if path.exists() else (folder,):
        if not os.access(place, os.W_OK) or not folder.is_dir():
            raise Failure(f"cannot write to {place}; check its owner and permissions")
