"""Text is UTF-8, or what its byte-order mark says. Anything else is refused, never guessed at."""

import codecs
import errno
import io
import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO, NamedTuple

from total_recall.core import limits
from total_recall.core.errors import Failure

ENDS_WITH_CR = "ends with CR alone; save it as UTF-8 with LF or CRLF"
_NOT_UTF8 = "is not UTF-8; save it as UTF-8"
_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}


class NotText(Failure, OSError):
    """An `OSError` too, so that whoever copes with an unreadable file copes with this one."""

    code = "file_error"

    def __init__(self, name: object, line: int, fault: str) -> None:
        OSError.__init__(self, errno.EILSEQ, f"line {line} {fault}", str(name))

    def __str__(self) -> str:
        return f"{self.filename}: {self.strerror}"


class Saved(NamedTuple):
    """How a file was saved, so that it can be written back the same way."""

    encoding: str = "utf-8"
    mark: bytes = b""
    newline: str = "\n"

    @property
    def errors(self) -> str:
        """The handler that keeps what is not valid, as surrogates."""
        return "surrogateescape" if self.encoding == "utf-8" else "surrogatepass"

    def encode(self, text: str) -> bytes:
        text = text if self.newline == "\n" else text.replace("\n", self.newline)
        try:
            return self.mark + text.encode(self.encoding, self.errors)
        except UnicodeEncodeError:  # half a character from JSON; the file's own bytes must stay
            text = re.sub(r"[\ud800-\udc7f\udd00-\udfff]", "?", text)
            return self.mark + text.encode(self.encoding, self.errors)


def is_plain_utf8(data: bytes) -> bool:
    """Whether it has no byte-order mark."""
    return _by_mark(data) == Saved()


def is_utf16(data: bytes) -> bool:
    return _by_mark(data).encoding != "utf-8"


def decode(data: bytes) -> tuple[str, Saved]:
    """Decode for editing. It never fails, and `Saved.encode` gives the same bytes back."""
    saved = Saved() if len(data) % 2 and is_utf16(data) else _by_mark(data)
    text = data[len(saved.mark) :].decode(saved.encoding, saved.errors)
    if "\r\n" in text and text.count("\r\n") == text.count("\n"):
        return text.replace("\r\n", "\n"), saved._replace(newline="\r\n")
    return text, saved


def find_fault(text: str) -> str:
    """Why what `decode` gave cannot be read, and the fix. Empty if it can."""
    if "\0" in text:  # UTF-32, and UTF-16 without a mark, can be valid UTF-8
        return "is not UTF-8 text (it has NUL bytes); save it as UTF-8"
    if not text.isascii():
        try:
            text.encode()
        except UnicodeEncodeError:
            return _NOT_UTF8
    return ""


def require_text(text: str, name: object) -> str:
    """What `decode` gave, or `NotText`."""
    if find_fault(text):
        faults = enumerate(map(find_fault, text.split("\n")), 1)
        raise NotText(name, *next(found for found in faults if found[1]))
    if "\n" not in text and "\r" in text.rstrip():
        raise NotText(name, 1, ENDS_WITH_CR)
    return text


def parse_text(data: bytes, name: object) -> str:
    """Decode what a person saved or typed, or raise `NotText`."""
    return require_text(decode(data)[0], name).replace("\r\n", "\n")


def to_text(data: bytes) -> str:
    """Decode what a program or a server said, with U+FFFD for what is not valid."""
    encoding, mark, _ = _by_mark(data)
    return data[len(mark) :].decode(encoding, "replace").replace("\r\n", "\n")


def read_text(path: Path) -> str:
    """A file's text, or nothing if there is no such file. Raises `NotText`."""
    try:
        return parse_text(read_bytes(path), path)
    except FileNotFoundError:
        return ""


def read_or_skip(path: Path, warn: Callable[[str], None]) -> str:
    """A refused file is named and counts as empty, so never write back what this gives."""
    try:
        return read_text(path)
    except NotText as error:
        warn(f"skipped {error}")
        return ""


def read_leniently(path: Path) -> str:
    """For a program's file, or one in which we only look for something."""
    try:
        return to_text(read_bytes(path))
    except FileNotFoundError:
        return ""


def lines_of(path: Path) -> Iterator[str]:
    """The lines of a file or a pipe of any size, or none if it is missing. Raises `NotText`."""
    if not path.exists():
        return
    with path.open("rb") as file:
        saved, number = _by_mark(file.peek(4)), 1
        file.read(len(saved.mark))
        text = io.TextIOWrapper(file, saved.encoding, saved.errors)
        try:
            while line := text.readline(limits.FILE_BYTES + 1):
                if len(line) > limits.FILE_BYTES:
                    raise _too_large(f"a line of {path}", limits.FILE_BYTES)
                if fault := find_fault(line):
                    raise NotText(path, number, fault)
                yield line
                number += 1
        except UnicodeDecodeError:  # UTF-16 that ends with half a unit
            raise NotText(path, number, _NOT_UTF8) from None


def join_lines(lines: Iterable[str], name: str) -> str:
    text = io.StringIO()
    for line in lines:
        if text.tell() + len(line) > limits.FILE_BYTES:
            raise _too_large(name, limits.FILE_BYTES)
        text.write(line)
    return text.getvalue()


def read_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        return read_whole(file, str(path))


def read_whole(file: IO[bytes], name: str) -> bytes:
    """From its start. What is too large is refused before it fills the memory."""
    size = file.seek(0, os.SEEK_END) if file.seekable() else 0
    if size > limits.FILE_BYTES:
        raise _too_large(name, limits.FILE_BYTES)
    if not size:
        return read_stream(file, name)
    file.seek(0)
    return file.read()


def read_stream(stream: IO[bytes], name: str, limit: int = limits.STREAM_BYTES) -> bytes:
    data = bytearray()
    while piece := stream.read(2**16):
        data += piece
        if len(data) > limit:
            raise _too_large(name, limit)
    return bytes(data)


def _too_large(name: str, limit: int) -> Failure:
    return Failure(f"{name} is over the limit of {limit >> 20:,} MB; split it or shorten it")


def _by_mark(data: bytes) -> Saved:
    marks = (Saved(encoding, mark) for mark, encoding in _MARKS.items() if data.startswith(mark))
    return next(marks, Saved())


def read_exactly(path: Path) -> str | None:
    """The text that an edit would get, or None if there is no file."""
    try:
        return decode(read_bytes(path))[0]
    except FileNotFoundError:
        return None
