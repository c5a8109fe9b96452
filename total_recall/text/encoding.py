"""Text files as people save them: with a byte-order mark, in UTF-16, or with CRLF."""

import codecs
import io
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, NamedTuple

from total_recall.errors import Failure

# Of what is read whole. A pipe or a device may never end, and shows its size only by being read.
MAX_FILE_BYTES = 256 * 2**20
MAX_STREAM_BYTES = 64 * 2**20

_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}


class Saved(NamedTuple):
    """How a file was saved, so that it can be written back the same way."""

    encoding: str = "utf-8"
    mark: bytes = b""
    newline: str = "\n"

    def encode(self, text: str) -> bytes:
        text = text if self.newline == "\n" else text.replace("\n", self.newline)
        try:
            return self.mark + text.encode(self.encoding, "surrogateescape")
        except UnicodeEncodeError:
            return self.mark + text.encode(self.encoding, "replace")


def is_plain_utf8(data: bytes) -> bool:
    """Whether UTF-8 can be read and appended as it is. The first four bytes tell."""
    return _encoding_of(data) == Saved()


def is_utf16(data: bytes) -> bool:
    return _encoding_of(data).encoding != "utf-8"


def decode(data: bytes) -> tuple[str, Saved]:
    """Decode for editing: bytes that are not UTF-8 survive the way back."""
    saved = _encoding_of(data)
    errors = "surrogateescape" if saved.encoding == "utf-8" else "replace"
    text = data[len(saved.mark) :].decode(saved.encoding, errors)
    if "\r\n" in text and text.count("\r\n") == text.count("\n"):
        return text.replace("\r\n", "\n"), saved._replace(newline="\r\n")
    if "\r" in text and "\n" not in text:
        return text.replace("\r", "\n"), saved._replace(newline="\r")
    return text, saved


def to_text(data: bytes) -> str:
    """Decode for reading."""
    encoding, mark, _ = _encoding_of(data)
    text = data[len(mark) :].decode(encoding, "replace")
    return text.replace("\r\n" if "\n" in text else "\r", "\n")


def read_text(path: Path) -> str:
    """A file's text, or nothing if there is no such file."""
    try:
        return to_text(read_bytes(path))
    except FileNotFoundError:
        return ""


def lines_of(path: Path) -> Iterator[str]:
    """The lines of a file or a pipe of any size, or none if there is no such file."""
    if not path.exists():
        return
    with path.open("rb") as file:
        encoding, mark, _ = _encoding_of(file.peek(4)[:4])
        file.read(len(mark))
        text = io.TextIOWrapper(file, encoding, "replace")
        while line := text.readline(MAX_FILE_BYTES + 1):
            if len(line) > MAX_FILE_BYTES:
                raise _too_large(f"a line of {path}", MAX_FILE_BYTES)
            yield line


def join_lines(lines: Iterable[str], name: str) -> str:
    text = io.StringIO()
    for line in lines:
        if text.tell() + len(line) > MAX_FILE_BYTES:
            raise _too_large(name, MAX_FILE_BYTES)
        text.write(line)
    return text.getvalue()


def read_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        return read_whole(file, str(path))


def read_whole(file: IO[bytes], name: str) -> bytes:
    """From its start. What is too large is refused before it fills the memory."""
    size = file.seek(0, os.SEEK_END) if file.seekable() else 0
    if size > MAX_FILE_BYTES:
        raise _too_large(name, MAX_FILE_BYTES)
    if not size:
        return read_stream(file, name)
    file.seek(0)
    return file.read()


def read_stream(stream: IO[bytes], name: str, limit: int = MAX_STREAM_BYTES) -> bytes:
    data = bytearray()
    while piece := stream.read(2**16):
        data += piece
        if len(data) > limit:
            raise _too_large(name, limit)
    return bytes(data)


def _too_large(name: str, limit: int) -> Failure:
    return Failure(f"{name} is over the limit of {limit >> 20:,} MB; split it or shorten it")


def _encoding_of(data: bytes) -> Saved:
    for mark, encoding in _MARKS.items():
        if data.startswith(mark):
            return Saved(encoding, mark)
    # Without a mark, UTF-16 shows in the zero that goes with each of two ASCII characters.
    for encoding, zeros, letters in (("utf-16-le", 1, 0), ("utf-16-be", 0, 1)):
        if data[zeros:4:2] == b"\0\0" and all(9 <= byte < 127 for byte in data[letters:4:2]):
            return Saved(encoding)
    return Saved()
