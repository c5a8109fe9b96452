"""The one committer: lock, finish any pending journal, write the new journal, apply it.

The journal and the records from which `undo` works are JSONL: a label, then a step a line.
"""

import codecs
import json
import os
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from total_recall.core import limits
from total_recall.core.errors import Failure
from total_recall.core.text.encoding import to_text
from total_recall.core.text.redact import storable_lines
from total_recall.core.workspace import disk
from total_recall.core.workspace.disk import locked
from total_recall.core.workspace.plan import Append, Plan, Replace, Step, Steps, work_out


def dump(root: Path, label: str, steps: Iterable[Step]) -> Iterator[bytes]:
    yield b'{"label": %b}\n' % _json(label)
    for step in steps:
        yield _dump_step(root, step)


def load(root: Path, file: Path) -> tuple[str, Steps]:
    try:
        with file.open("rb") as lines:
            label = json.loads(lines.readline())["label"]
            return label, Steps(_load_step(root, **json.loads(line)) for line in lines)
    except (ValueError, KeyError, TypeError) as error:
        raise Failure(f"{file} is damaged ({error}); move it away to go on without it") from None


def _dump_step(root: Path, step: Step) -> bytes:
    fields = step._asdict().items()
    return b"{%b}\n" % b", ".join(
        b"%b: %b" % (_json(key), _dump_field(root, value)) for key, value in fields
    )


def _dump_field(root: Path, value: object) -> bytes:
    if isinstance(value, Path):  # relative, so that a workspace can move
        value = str(value.relative_to(root) if value.is_relative_to(root) else value)
    if not isinstance(value, bytes):
        return _json(value)
    # In pieces: one emoji makes Python hold a whole string at four bytes a character.
    pieces = (value[start : start + 2**20] for start in range(0, len(value), 2**20))
    texts = codecs.iterdecode(pieces, "utf-8", "surrogateescape")
    return b'"%b"' % b"".join(_json(text)[1:-1] for text in texts)


def _load_step(
    root: Path,
    path: str,
    offset: int = 0,
    data: str = "",
    before: str | None = None,
    after: str | None = None,
    shared: bool = False,
    executable: bool | None = None,
    in_place: bool = False,
) -> Step:
    if data:
        return Append(root / path, offset, data.encode(errors="surrogateescape"))
    old, new = (
        None if text is None else text.encode(errors="surrogateescape") for text in (before, after)
    )
    return Replace(root / path, old, new, shared, executable, in_place)


def _json(value: object) -> bytes:
    return json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace")


class Committer:
    def __init__(self, root: Path, state: Path, derived: Path) -> None:
        self._root = root
        self._derived = derived
        self._lock = state / "locks" / "write.lock"
        self._undo = state / "undo"
        self.journal = state / "journal.jsonl"

    def commit(self, plan: Plan) -> list[Path]:
        """Returns the files that really changed."""
        with locked(self._lock):
            recovered = self._finish_journal()
            steps = work_out(plan)
            if plan.undo_label:
                steps.extend(self._undo_steps(plan.undo_label, steps))
            for step in steps:
                require_writable(_written_to(step))
            if needs_journal := self._needs_journal(steps):
                disk.replace(self.journal, dump(self._root, plan.undo_label, steps))
            for step in steps:
                step.apply()
            disk.sync([step.path for step in steps if isinstance(step, Append)])
            if needs_journal:
                disk.remove(self.journal)
        return [*recovered, *steps.paths]

    def recover(self) -> list[Path]:
        """Finish a commit that was cut short, so that cursors and effects agree."""
        if not (self.journal.exists() or disk.staged(self.journal).exists()):
            return []
        with locked(self._lock):
            return self._finish_journal()

    def undo_records(self) -> list[Path]:
        """Oldest first."""
        return sorted(self._undo.glob("*.jsonl"))

    def load(self, record: Path) -> tuple[str, Steps]:
        """The label and the steps of a journal or an undo record."""
        return load(self._root, record)

    def _needs_journal(self, steps: Steps) -> bool:
        """One rename is atomic by itself, but a crash can leave its staged copy behind. That is
        harmless only beside our own views and bookkeeping, whose next write clears it.
        """
        match list(islice(steps, 2)):
            case []:
                return False
            case [Replace(path)] if path.is_relative_to(self._derived):
                return False
            case [Replace(path, before)] if before and path.suffix == ".json":
                return not path.is_relative_to(self._root)
        return True

    def _finish_journal(self) -> list[Path]:
        disk.discard_staged(self.journal)
        if not self.journal.exists():
            return []
        steps = self.load(self.journal)[1]
        for step in steps:
            step.resume()
        disk.sync(steps.paths)  # also those that were written before the crash
        disk.remove(self.journal)
        return steps.paths

    def _undo_steps(self, label: str, steps: Steps) -> list[Step]:
        reversible = [
            # To `undo`, the lines before an append then look like hand edits, which it keeps.
            Replace(step.path, b"", step.data)
            if isinstance(step, Append)
            else _without_secrets(step)
            for step in steps
            if step.path.suffix == ".md"
        ]
        if not reversible:
            return []
        records = self.undo_records()
        number = int(records[-1].stem) + 1 if records else 1
        record = b"".join(dump(self._root, label, reversible))
        return [
            Replace(self._undo / f"{number:08}.jsonl", None, record),
            *(Replace(old, None, None) for old in records[: 1 - limits.UNDO_DEPTH]),
        ]


def _without_secrets(step: Replace) -> Replace:
    """Redact the lines that the step leaves alone. To `undo`, theirs then look like hand edits."""
    if not step.before or not step.after:
        return step
    before, after = to_text(step.before), to_text(step.after)
    if (shown := storable_lines(before)) == before:
        return step
    kept = set(after.split("\n"))
    pairs = zip(before.split("\n"), shown.split("\n"), strict=True)
    safe = {line: redacted for line, redacted in pairs if line != redacted and line in kept}
    old, new = (
        "\n".join(safe.get(line, line) for line in text.split("\n")).encode()
        for text in (before, after)
    )
    return step._replace(before=old, after=new)


def _written_to(step: Step) -> Path:
    """A write follows a symbolic link, and a removal does not."""
    is_removal = isinstance(step, Replace) and step.after is None
    follows_link = not is_removal and step.path.is_symlink()
    return Path(os.path.realpath(step.path)) if follows_link else step.path


def require_writable(path: Path) -> None:
    """Refuse before the journal is written: a step that cannot succeed would block all others."""
    folder = next(parent for parent in path.parents if parent.exists())
    for place in (folder, path) if path.exists() else (folder,):
        if not os.access(place, os.W_OK) or not folder.is_dir():
            raise Failure(f"cannot write to {place}; check its owner and permissions")
