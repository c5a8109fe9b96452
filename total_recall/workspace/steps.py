"""A plan worked out against the files as they are: one step a file, safe to apply twice."""

import os
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from total_recall.text.encoding import decode, is_plain_utf8
from total_recall.workspace import disk
from total_recall.workspace.plan import Change, Content, Plan


class Append(NamedTuple):
    path: Path
    offset: int
    data: bytes

    def apply(self, *, again: bool) -> None:
        written = _read(self.path, self.offset) if again else None
        if not written:
            disk.append_lines(self.path, self.data)
        elif self.data.startswith(written):
            disk.append(self.path, self.data[len(written) :])
        elif self.data not in written:
            present = set((_read(self.path) or b"").splitlines(keepends=True))
            lines = self.data.splitlines(keepends=True)
            disk.append_lines(self.path, b"".join(line for line in lines if line not in present))


class Replace(NamedTuple):
    """None stands for no file."""

    path: Path
    before: bytes | None
    after: bytes | None
    shared: bool = False
    # None leaves the mode as it is.
    executable: bool | None = None

    def apply(self, *, again: bool) -> None:
        current = _read(self.path)
        wanted = self.after if current == self.before else self._merged_into(current)
        if wanted is None:
            disk.remove(self.path)
        elif self.executable is not None and wanted == self.after:
            disk.replace(self.path, wanted, shared=self.shared, executable=self.executable)
        elif wanted != current:
            disk.replace(self.path, wanted, seen=len(current or b""), shared=self.shared)

    def _merged_into(self, current: bytes | None) -> bytes | None:
        """Somebody changed the file since the step was worked out. Keep what they did."""
        if current == self.after:
            return self.after
        if self.path.suffix == ".json" or self.executable is not None:  # lines cannot be merged
            return current if current and self.after else self.after
        from total_recall.text.merge import merge_lines

        text, saved = decode(current or b"")
        merged = merge_lines(decode(self.before or b"")[0], decode(self.after or b"")[0], text)
        return saved.encode(merged) if merged or self.after is not None else None


Step = Append | Replace


def work_out(plan: Plan) -> list[Step]:
    for check in plan.checks:
        check()
    steps = (
        _step(path, changes, bool(plan.undo_label), path in plan.shared)
        for path, changes in plan.changes.items()
    )
    return [step for step in steps if step is not None]


def changed_lines(step: Step) -> tuple[list[str], list[str]]:
    """The lines that a step removes and adds."""
    before, after = (b"", step.data) if isinstance(step, Append) else (step.before, step.after)
    old, new = (Counter(decode(data or b"")[0].splitlines()) for data in (before, after))
    return [line for line in (old - new).elements() if line], [
        line for line in (new - old).elements() if line
    ]


def _step(path: Path, changes: list[Change], keep_whole: bool, shared: bool) -> Step | None:
    if isinstance(content := changes[0], Content):
        return _exact_step(path, content, changes[1:], shared)
    texts = [change for change in changes if isinstance(change, str)]
    # Plain appends never read the file, which may be large.
    if len(texts) == len(changes) and not keep_whole and is_plain_utf8(_read(path, 0, 4) or b""):
        size = path.stat().st_size if path.exists() else 0
        gap = b"\n" if size and _read(path, size - 1) != b"\n" else b""
        return Append(path, size, gap + "".join(texts).encode(errors="replace"))
    before = _read(path)
    after = _changed(before or b"", changes)
    if after == before or (before is None and not after):
        return None
    if before and after and not keep_whole and before.endswith(b"\n") and after.startswith(before):
        return Append(path, len(before), after[len(before) :])
    return Replace(path, before, after, shared)


def _exact_step(path: Path, content: Content, later: list[Change], shared: bool) -> Step | None:
    before, after = _read(path), _changed(content.data, later) if later else content.data
    if after == before and (after is None or disk.is_executable(path) == content.executable):
        return None
    return Replace(path, before, after, shared, content.executable)


def _changed(data: bytes, changes: list[Change]) -> bytes | None:
    original, saved = decode(data)
    text: str | None = original
    for change in changes:
        assert not isinstance(change, Content)  # `put` drops what came before it
        text = _with_appended(text or "", change) if isinstance(change, str) else change(text or "")
    return None if text is None else saved.encode(text)


def _with_appended(text: str, more: str) -> str:
    return text + ("\n" if text and not text.endswith("\n") else "") + more


def _read(path: Path, start: int = 0, size: int = -1) -> bytes | None:
    """Bytes from `start`, or from the beginning if the file has become shorter than that."""
    try:
        with path.open("rb") as file:
            if start <= os.fstat(file.fileno()).st_size:
                file.seek(start)
            return file.read(size)
    except FileNotFoundError:
        return None
