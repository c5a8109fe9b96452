"""The changes that a stage wants, as data, and the steps that they come to.

There is one step a file, and it is safe to apply twice.
"""

import json
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from total_recall.core.text.encoding import decode, is_plain_utf8
from total_recall.core.workspace import disk
from total_recall.core.workspace.disk import Original
from total_recall.core.workspace.records import Record, parse_record, to_jsonl

if TYPE_CHECKING:
    from total_recall.core.workspace.scratch import Scratch

# Takes a file's text ("" if it is missing) and gives the new text, or None to delete the file.
Edit = Callable[[str], str | None]

# A program that saves a file without pause must not hold up every commit.
_ATTEMPTS = 20
_HELD_BYTES = 32 * 2**20


class Content(NamedTuple):
    data: bytes
    executable: bool = False


Change = str | Edit | Content


class Plan:
    """Applied whole or not at all by `Workspace.commit`."""

    def __init__(self, *, undo_label: str = "") -> None:
        # With a label, `undo` can reverse what the plan does to Markdown files.
        self.undo_label = undo_label
        # For each file, in order: text to append, an edit, or all of its content.
        self.changes: dict[Path, list[Change]] = {}
        # Files that are not private: if new, they and their folders get ordinary modes.
        self.shared: set[Path] = set()
        # Files of which `undo` needs only the lines that are added at the end.
        self.growing: set[Path] = set()
        # Files that only lose lines, and that another program may hold open to add more.
        self.in_place: set[Path] = set()
        self.checks: list[Callable[[], None]] = []

    def append(self, path: Path, text: str) -> None:
        if text:
            self.changes.setdefault(path, []).append(text)

    def append_records(self, path: Path, records: Iterable[Mapping[str, Any]]) -> None:
        self.append(path, to_jsonl(records))

    def edit(self, path: Path, edit: Edit) -> None:
        """`edit` runs under the write lock on the file as it is then, so it must be quick."""
        self.changes.setdefault(path, []).append(edit)

    def revise_records(self, path: Path, revise: Callable[[Record], Record | None]) -> None:
        """`revise` returns a record's new form, or None to drop it. Other lines stay."""

        def revised(line: str) -> str:
            record = parse_record(line)
            if record is None or (new := revise(record)) == record:
                return f"{line}\n"
            return to_jsonl([] if new is None else [new])

        self.edit(path, lambda text: "".join(revised(line) for line in text.split("\n") if line))

    def write(self, path: Path, text: str) -> None:
        """Replace a file that nobody else changes."""
        self.edit(path, lambda _: text)

    def put(self, path: Path, data: bytes, *, executable: bool = False) -> None:
        """Like `write`, but byte for byte, so the file may be empty, binary or a program."""
        self.changes[path] = [Content(data, executable)]

    def write_json(self, path: Path, value: object) -> None:
        self.write(path, json.dumps(value, ensure_ascii=False) + "\n")

    def delete(self, path: Path) -> None:
        self.edit(path, lambda _: None)

    def require(self, check: Callable[[], None]) -> None:
        """`check` runs under the write lock before anything is written, and raises to refuse."""
        self.checks.append(check)


class Append(NamedTuple):
    path: Path
    offset: int
    data: bytes

    def apply(self) -> None:
        before = _identity(self.path)
        disk.append_lines(self.path, self.data)
        if before not in (None, _identity(self.path)):  # an editor saved another file over it
            self.resume()

    def resume(self) -> None:
        """After a crash, when any part of it may have been applied."""
        written = _read(self.path, self.offset)
        if not written:
            self.apply()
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
    # It only loses lines, and a program that holds it open must be able to go on adding to it.
    in_place: bool = False

    def apply(self) -> None:
        for attempts_left in reversed(range(_ATTEMPTS)):
            with Original(self.path) as original:
                if self._swap(original, insist=not attempts_left):
                    return

    def resume(self) -> None:
        """After a crash, when it may have been applied."""
        disk.discard_staged(Path(os.path.realpath(self.path)))
        self.apply()

    def _swap(self, original: Original, *, insist: bool) -> bool:
        """False if somebody saved the file meanwhile, so that nothing was done."""
        wanted = self._merged_into(original.data)
        executable = self.executable if wanted == self.after else None
        if wanted is None:
            disk.remove(self.path)
        elif self.in_place and original.shrink(wanted):
            pass
        elif wanted != original.data or executable is not None:
            if not disk.replace(
                self.path,
                wanted,
                shared=self.shared,
                executable=executable,
                unless=lambda: not insist and original.was_saved_over(),
            ):
                return False
            self._keep_late_writes(original, wanted)
        return True

    def _keep_late_writes(self, original: Original, written: bytes) -> None:
        """Those that went to the old file after we had read it."""
        seen, last = original.data, original.last_data()
        if last is None or last == seen:
            return
        if seen and last.startswith(seen):
            disk.append_lines(self.path, last[len(seen) :])
            disk.sync([self.path])
        else:
            self._replace(before=written, after=self._merged_into(last)).apply()

    def _merged_into(self, current: bytes | None) -> bytes | None:
        """If somebody changed the file since the step was worked out, keep what they did."""
        if current in (self.before, self.after):
            return self.after
        if self.path.suffix == ".json" or self.executable is not None:  # lines cannot be merged
            return current if current and self.after else self.after
        from total_recall.core.text.merge import merge_lines

        text, saved = decode(current or b"")
        merged = merge_lines(decode(self.before or b"")[0], decode(self.after or b"")[0], text)
        return saved.encode(merged) if merged or self.after is not None else None


Step = Append | Replace


class Steps:
    """In order. Erasing a common word rewrites every file, so most of them may wait on disk."""

    def __init__(self, steps: Iterable[Step]) -> None:
        self.paths: list[Path] = []
        self._held: list[Step] = []
        self._size = 0
        self._rest: Scratch | None = None
        self.extend(steps)

    def extend(self, steps: Iterable[Step]) -> None:
        for step in steps:
            self.paths.append(step.path)
            self._size += sum(len(field) for field in step if isinstance(field, bytes))
            if self._size <= _HELD_BYTES:
                self._held.append(step)
            else:
                self._put_aside(step)

    def __iter__(self) -> Iterator[Step]:
        yield from self._held
        if self._rest:
            yield from self._rest.unpacked("SELECT step FROM steps ORDER BY rowid")

    def _put_aside(self, step: Step) -> None:
        from total_recall.core.workspace.scratch import Scratch, packed  # few commits get this far

        self._rest = self._rest or Scratch("CREATE TABLE steps (step)")
        self._rest.write("INSERT INTO steps VALUES (?)", [[packed(step)]])


def work_out(plan: Plan) -> Steps:
    for check in plan.checks:
        check()
    steps = (
        _step(path, changes, _is_kept_whole(plan, path), path in plan.shared)
        for path, changes in plan.changes.items()
    )
    return Steps(
        step._replace(in_place=True)
        if isinstance(step, Replace) and step.path in plan.in_place
        else step
        for step in steps
        if step is not None
    )


def changed_lines(step: Step) -> tuple[list[str], list[str]]:
    """The lines that a step removes and adds."""
    before, after = (b"", step.data) if isinstance(step, Append) else (step.before, step.after)
    old, new = (Counter(decode(data or b"")[0].splitlines()) for data in (before, after))
    return [line for line in (old - new).elements() if line], [
        line for line in (new - old).elements() if line
    ]


def _is_kept_whole(plan: Plan, path: Path) -> bool:
    """Whether `undo` will need all of a file. Added lines alone would not tell their encoding."""
    if plan.undo_label and path in plan.growing:
        return not is_plain_utf8(_read(path, 0, 4) or b"")
    return bool(plan.undo_label)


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


def _identity(path: Path) -> int | None:
    return path.stat().st_ino if path.exists() else None


def _read(path: Path, start: int = 0, size: int = -1) -> bytes | None:
    """Bytes from `start`, or from the beginning if the file has become shorter than that."""
    try:
        with path.open("rb") as file:
            if start <= os.fstat(file.fileno()).st_size:
                file.seek(start)
            return file.read(size)
    except FileNotFoundError:
        return None
