"""One open transcript, and the place that the last reading reached."""

import io
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from typing import IO, TYPE_CHECKING

from total_recall.core import limits
from total_recall.core.errors import Failure
from total_recall.core.text.display import digest
from total_recall.core.text.encoding import (
    NotText,
    is_utf16,
    parse_text,
    read_whole,
    to_text,
)
from total_recall.core.text.redact import redact_id
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import (
    Cursor,
    Record,
    RecordReader,
    as_utf8,
    find_line_fault,
    parse_record,
)

if TYPE_CHECKING:
    from total_recall.agents.database import Database

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"

# zstd packs at most 32,768 to 1, so this much input cannot unpack to more than 32 MB.
_PACKED_BYTES = 1024

TOO_LONG = f"is over the limit of {limits.LINE_BYTES >> 20} MB"

_HEAD_BYTES = 4096
_SAMPLE_RECORDS = 10
_MOST_HELD = 50


@contextmanager
def decompressed(packed: IO[bytes]) -> Iterator[IO[bytes]]:
    """A seekable copy. Of an overlong line it keeps just enough for a reader to refuse it."""
    from tempfile import SpooledTemporaryFile

    with SpooledTemporaryFile(2 * limits.LINE_BYTES) as copy:
        line_bytes = 0
        for chunk in _chunks(packed):
            end = chunk.rfind(b"\n")
            if end >= 0 or line_bytes <= limits.LINE_BYTES:
                copy.write(chunk)
            if copy.tell() > max(limits.FILE_BYTES, limits.COMPRESSION_RATIO * packed.tell()):
                raise ValueError(
                    f"it unpacks to over the limit of {limits.COMPRESSION_RATIO:,} times its size"
                )
            line_bytes = line_bytes + len(chunk) if end < 0 else len(chunk) - end - 1
        copy.seek(0)
        yield copy


def decompress_line(packed: bytes) -> bytes:
    """Stops as soon as the line is over the limit."""
    line = bytearray()
    for chunk in _chunks(io.BytesIO(packed)):
        line += chunk
        if len(line) > limits.LINE_BYTES:
            break
    return bytes(line)


def unknown_schema(host: str, sign: str) -> Failure:
    return Failure(
        f"{host} has written it in a format that this version does not know ({sign}), "
        "so it was not read; upgrade total-recall"
    )


def require_version(host: str, version: object, latest: int) -> None:
    if type(version) is int and version > latest:
        raise unknown_schema(host, f"version {version}")


def _chunks(packed: IO[bytes]) -> Iterator[bytes]:
    """Frame by frame, since zstandard's stream reader takes a cut-off file for a whole one."""
    import zstandard

    zstd = zstandard.ZstdDecompressor()
    frame, data = zstd.decompressobj(), b""
    while data := data or packed.read(_PACKED_BYTES):
        frame = zstd.decompressobj() if frame.eof else frame
        try:
            yield frame.decompress(data)
        except zstandard.ZstdError as error:
            raise ValueError(f"its zstd data is damaged ({error})") from None
        data = frame.unused_data
    if not frame.eof:
        raise ValueError("its zstd data is cut off")


class Transcript(ExitStack):
    """`state` is saved between runs: a reader keeps in it whatever it needs to go on.

    `skipped` says what was wrong with each line that could not be read.
    """

    def __init__(self, workspace: Workspace, path: str, state: Record) -> None:
        super().__init__()
        self.workspace = workspace
        self.path = path
        self.state = state
        self.skipped: list[str] = []
        self.has_overlong_line = False  # in its sample
        self._reader: RecordReader | None = None
        self._held: dict[str, Record] = {}

    @cached_property
    def name(self) -> str:
        """The file's name without its endings."""
        return re.sub(r"\.(?:jsonl(?:\..*)?|json|txt)$", "", os.path.basename(self.path))

    @cached_property
    def head(self) -> str:
        self._file.seek(0)
        return to_text(self._file.read(_HEAD_BYTES)).lstrip()

    @cached_property
    def is_document(self) -> bool:
        """Whether this is one JSON value spread over many lines."""
        return self.head.partition("\n")[0].strip() in ("{", "[")

    @cached_property
    def sample(self) -> list[Record]:
        """The first few records, by which a format is known."""
        records: list[Record] = []
        lines = 0 if self.is_document or self.database else limits.FORMAT_SAMPLE_LINES
        self._file.seek(0)
        fault = ""
        for number in range(1, lines + 1):
            line = self._file.readline(limits.LINE_BYTES + 1)
            if not line or len(records) == _SAMPLE_RECORDS:
                break
            if len(line) > limits.LINE_BYTES:
                self.has_overlong_line = True
            # Leniently, since only the keys count here. `records` refuses such a line.
            elif record := parse_record(line.decode(errors="replace")):
                records.append(record)
            elif not fault and (found := find_line_fault(line)):
                fault = f"line {number} {found}"
        if fault and not records:
            raise ValueError(fault)
        return records

    @cached_property
    def database(self) -> "Database | None":
        if not self.head.startswith("SQLite format 3\0"):
            return None
        from total_recall.agents.database import open_database

        return self.enter_context(open_database(self.path))

    def records(self) -> Iterator[Record]:
        """Those after the saved place. If the file was rewritten: all, and `state` is emptied."""
        self._file.seek(0)
        reader = self._reader = RecordReader(self._file, Cursor(*self.state.get("cursor", ())))
        reader.skipped = self.skipped
        if not reader.resumed:
            self.state.clear()
        yield from reader
        cursor = self.state["cursor"] = reader.cursor()
        self._file.seek(cursor.offset)
        if self._file.read(_HEAD_BYTES).strip():
            self.skipped.append(f"line {cursor.line + 1} is unfinished, and waits for its end")

    def hold(self, name: str, record: Record) -> None:
        """Keep the record that `records` gave last for a later one, such as a call for its result.

        Only its place is saved, since its text is not yet redacted.
        """
        places, key = self.state.setdefault("held", {}), digest(name)
        places[key], self._held[key] = self._reader.start if self._reader else -1, record
        for old in list(places)[:-_MOST_HELD]:
            del places[old]
            self._held.pop(old, None)

    def take(self, name: str, *, as_name: str = "") -> Record:
        """What `hold` kept, in this reading or an earlier one. `as_name` holds it further."""
        places, key = self.state.get("held", {}), digest(name)
        place, record = places.pop(key, -1), self._held.pop(key, None)
        if record is None and place >= 0:
            back = self._file.tell()
            self._file.seek(place)
            record = parse_record(self._file.readline(limits.LINE_BYTES))
            self._file.seek(back)
        if as_name and record:
            places[digest(as_name)], self._held[digest(as_name)] = place, record
        return record or {}

    def whole_text(self) -> str:
        """For formats that cannot be resumed, so `state` is emptied."""
        self.state.clear()
        data = read_whole(self._file, "a transcript in this format")
        for number, line in enumerate(io.BytesIO(data) if len(data) > limits.LINE_BYTES else (), 1):
            if len(line) > limits.LINE_BYTES:
                raise ValueError(f"line {number} {TOO_LONG}")
        try:
            return parse_text(data, self.path)
        except NotText as error:
            raise ValueError(error.strerror) from None

    def document(self) -> Record:
        """For a file that is one JSON object."""
        if (document := parse_record(self.whole_text())) is None:
            raise ValueError("it is not a whole JSON object")
        return document

    def redact_state(self) -> None:
        """Before it is saved. A changed folder would slip past `exclude_projects`, so it stays."""
        for state in (self.state, *self.state.get("places", {}).values()):
            for key, value in state.items():
                if isinstance(value, str) and key != "cwd":
                    state[key] = redact_id(value)

    def skip_line(self, reason: str) -> None:
        """Report the record that `records` gave last."""
        self.skipped.append(f"line {self._reader.line if self._reader else 1} {reason}")

    @cached_property
    def _file(self) -> IO[bytes]:
        file = self.enter_context(open(self.path, "rb"))  # noqa: SIM115
        start = file.peek(4)
        if start.startswith(ZSTD_MAGIC):
            return self.enter_context(decompressed(file))
        return as_utf8(file) if is_utf16(start) else file
