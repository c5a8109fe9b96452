"""The changes that a stage wants, as data."""

import json
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from total_recall.core.workspace.records import Record, parse_record, to_jsonl

# Takes a file's text ("" if it is missing) and gives the new text, or None to delete the file.
Edit = Callable[[str], str | None]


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
