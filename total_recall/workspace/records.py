"""Reads and writes JSONL, one bad line at a time if it must."""

import io
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import IO, Any, NamedTuple

from total_recall.text.display import first_few
from total_recall.text.encoding import is_utf16, read_text, read_whole, to_text

MAX_LINE_BYTES = 32 * 2**20
_CHECKED_BYTES = 256

Record = dict[str, Any]
Warn = Callable[[str], None]


class Cursor(NamedTuple):
    """A place in a file. The check covers the file's head and the bytes before the place."""

    offset: int = 0
    line: int = 0
    check: str = ""


class RecordReader:
    """Iterates over the objects after a cursor, or from the start if the file was rewritten.

    `line` is the number of the line last read. `skipped` says what was wrong with each bad one.
    """

    def __init__(self, file: IO[bytes], cursor: Cursor | None = None) -> None:
        """`file` must be seekable."""
        start = file.read(4)
        file.seek(0)
        self._file = as_utf8(file) if is_utf16(start) else file
        self.resumed = bool(cursor and cursor.offset and cursor.check == self._check(cursor.offset))
        self._offset, self.line = cursor[:2] if cursor and self.resumed else (0, 0)
        self.skipped: list[str] = []

    def __iter__(self) -> Iterator[Record]:
        self._file.seek(self._offset)
        while data := self._file.readline(MAX_LINE_BYTES + 1):
            if len(data) > MAX_LINE_BYTES:
                self._skip_long_line(data)
                continue
            record = parse_record(data)
            finished = data.endswith(b"\n")
            if record is None and not finished:
                return  # its writer may still be at work
            self._offset += len(data)
            self.line += 1
            if record is not None:
                yield record
            elif data.strip(b" \t\r\n\xef\xbb\xbf"):
                self.skipped.append(f"line {self.line} is not a JSON object")
                if record := record_after_tear(data.decode(errors="replace")):
                    yield record
            self.line -= not finished  # its newline is still to come

    def cursor(self) -> Cursor:
        """The place after the last line read."""
        return Cursor(self._offset, self.line, self._check(self._offset))

    def report(self, name: object, warn: Warn) -> None:
        if self.skipped:
            warn(f"{name}: skipped {len(self.skipped):,}: {first_few(self.skipped)}")

    def _skip_long_line(self, data: bytes) -> None:
        while data and not data.endswith(b"\n"):
            data = self._file.readline(2**20)
        self._offset = self._file.tell()
        self.line += 1
        self.skipped.append(f"line {self.line} is over the limit of {MAX_LINE_BYTES >> 20} MB")

    def _check(self, offset: int) -> str:
        import hashlib  # loads OpenSSL, which most commands do not need

        position, size = self._file.tell(), min(offset, _CHECKED_BYTES)
        self._file.seek(0)
        head = self._file.read(size)
        self._file.seek(offset - size)
        check = hashlib.sha256(head + self._file.read(size)).hexdigest()[:12]
        self._file.seek(position)
        return check


def as_utf8(file: IO[bytes]) -> IO[bytes]:
    """A copy in memory of a file in UTF-16."""
    return io.BytesIO(to_text(read_whole(file, "a file in UTF-16")).encode())


def parse_record(line: bytes | str) -> Record | None:
    text = line if isinstance(line, str) else line.decode(errors="replace")
    try:
        record = json.loads(text.removeprefix("\ufeff"))
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) else None


def record_after_tear(line: str) -> Record | None:
    """The whole record that was appended to a line whose writer died."""
    starts = re.finditer(r'(?<=[^:,\[ ])\{\s*"', line)  # after those, it would be a nested object
    return next(
        filter(None, (parse_record(line[start.start() :]) for start in islice(starts, 5))), None
    )


def read_records(path: Path, warn: Warn | None = None) -> list[Record]:
    """Every object in a file, which may be missing."""
    try:
        with path.open("rb") as file:
            reader = RecordReader(file)
            records = list(reader)
    except FileNotFoundError:
        return []
    if warn:
        reader.report(path, warn)
    return records


def read_json(path: Path) -> Record:
    """A state file. A missing or damaged one is empty."""
    return parse_record(read_text(path)) or {}


def to_jsonl(records: Iterable[Mapping[str, Any]]) -> str:
    records = list(records)
    if not records:
        return ""
    import jsonlines  # slow to load, and an idle stage writes no records

    text = io.StringIO()
    with jsonlines.Writer(text, compact=True) as writer:
        writer.write_all(records)
    # Valid inside a JSON string, but many tools end a line at these.
    return (
        text.getvalue()
        .replace("\u2028", "\\u2028")
        .replace("\u2029", "\\u2029")
        .replace("\x85", "\\u0085")
    )
