"""Reads and writes JSONL, one bad line at a time if it must."""

import io
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import IO, Any, NamedTuple

from total_recall.core import limits
from total_recall.core.text.display import first_few
from total_recall.core.text.encoding import (
    ENDS_WITH_CR,
    NotText,
    decode,
    find_fault,
    is_utf16,
    read_leniently,
    read_whole,
)

_CHECKED_BYTES = 256

Record = dict[str, Any]
Warn = Callable[[str], None]


class Cursor(NamedTuple):
    """A place in a file. The check covers the file's head and the bytes before the place.

    After a refused line it is empty, so that the line is read once it is repaired.
    """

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
        self.start = 0  # of the line last read
        self.skipped: list[str] = []
        # The first line that was skipped for the way it was saved, with its fault.
        self.refused: tuple[int, str] | None = None

    def __iter__(self) -> Iterator[Record]:
        self._file.seek(self._offset)
        while data := self._file.readline(limits.LINE_BYTES + 1):
            if len(data) > limits.LINE_BYTES:
                self._skip_long_line(data)
                continue
            record = parse_record(data)
            finished = data.endswith(b"\n")
            fault = find_line_fault(data) if record is None else ""
            if record is None and not finished and not fault:
                return  # its writer may still be at work
            self.start = self._offset
            self._offset += len(data)
            self.line += 1
            if record is not None:
                yield record
            elif fault:
                self.skipped.append(f"line {self.line} {fault}")
                self.refused = self.refused or (self.line, fault)
            elif data.strip(b" \t\r\n\xef\xbb\xbf"):
                self.skipped.append(f"line {self.line} is not a JSON object")
                if record := record_after_tear(data.decode(errors="surrogateescape")):
                    yield record
            self.line -= not finished  # its newline is still to come

    def cursor(self) -> Cursor:
        """The place after the last line read."""
        return Cursor(self._offset, self.line, "" if self.refused else self._check(self._offset))

    def report(self, name: object, warn: Warn) -> None:
        if self.skipped:
            warn(f"{name}: skipped {len(self.skipped):,}: {first_few(self.skipped)}")

    def _skip_long_line(self, data: bytes) -> None:
        while data and not data.endswith(b"\n"):
            data = self._file.readline(2**20)
        self._offset = self._file.tell()
        self.line += 1
        self.skipped.append(f"line {self.line} is over the limit of {limits.LINE_BYTES >> 20} MB")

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
    """A copy in memory of a file in UTF-16. A line that is not valid stays so."""
    data = read_whole(file, "a file in UTF-16")
    text = decode(data[: len(data) // 2 * 2])[0]  # its writer may be half-way through a unit
    return io.BytesIO(text.replace("\r\n", "\n").encode(errors="surrogatepass"))


def parse_record(line: bytes | str) -> Record | None:
    """None also for bytes that are not UTF-8, and for what `decode` made of them."""
    try:
        text = line.decode() if isinstance(line, bytes) else line
        record = None if find_fault(text) else json.loads(text.removeprefix("\ufeff"))
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) else None


def find_line_fault(line: bytes | str) -> str:
    """What is wrong with the way that a line was saved, if that is why it is no record.

    A line that is torn or unfinished may end inside a character, which no saving repairs.
    """
    text = line.decode(errors="surrogateescape") if isinstance(line, bytes) else line
    if not text.rstrip("\0 \t\r\n").endswith("}") or record_after_tear(text):
        return ""
    return find_fault(text) or (ENDS_WITH_CR if "\r" in text.strip() else "")


def record_after_tear(line: str) -> Record | None:
    """The whole record that was appended to a line whose writer died."""
    starts = re.finditer(r'(?<=[^:,\[ \r])\{\s*"', line)  # after those, it would be a nested object
    return next(
        filter(None, (parse_record(line[start.start() :]) for start in islice(starts, 5))), None
    )


def read_records(path: Path, warn: Warn | None = None) -> list[Record]:
    """Every object in a file, which may be missing.

    A refused line must not pass for a deleted one, so without `warn` it raises `NotText`.
    """
    try:
        with path.open("rb") as file:
            reader = RecordReader(file)
            records = list(reader)
    except FileNotFoundError:
        return []
    if warn:
        reader.report(path, warn)
    elif reader.refused:
        raise NotText(path, *reader.refused)
    return records


def read_json(path: Path) -> Record:
    """A state file. A missing or damaged one is empty."""
    return parse_record(read_leniently(path)) or {}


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
