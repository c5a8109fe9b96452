"""Text files as people save them: with a byte-order mark, in UTF-16, or with CRLF."""

import codecs
from pathlib import Path
from typing import NamedTuple

_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}


class Saved(NamedTuple):
    """How a file was saved, so that it can be written back the same way."""

    mark: bytes = b""
    newline: str = "\n"

    def encode(self, text: str) -> bytes:
        text = text if self.newline == "\n" else text.replace("\n", self.newline)
        encoding = _MARKS.get(self.mark, "utf-8")
        try:
            return self.mark + text.encode(encoding, "surrogateescape")
        except UnicodeEncodeError:
            return self.mark + text.encode(encoding, "replace")


def byte_order_mark(data: bytes) -> bytes:
    return next((mark for mark in _MARKS if data.startswith(mark)), b"")


def decode(data: bytes) -> tuple[str, Saved]:
    """Decode for editing: bytes that are not UTF-8 survive the way back."""
    mark = byte_order_mark(data)
    encoding = _MARKS.get(mark, "utf-8")
    text = data[len(mark) :].decode(
        encoding, "surrogateescape" if encoding == "utf-8" else "replace"
    )
    if "\r\n" in text and text.count("\r\n") == text.count("\n"):
        return text.replace("\r\n", "\n"), Saved(mark, "\r\n")
    if "\r" in text and "\n" not in text:
        return text.replace("\r", "\n"), Saved(mark, "\r")
    return text, Saved(mark)


def to_text(data: bytes) -> str:
    """Decode for reading."""
    mark = byte_order_mark(data)
    text = data[len(mark) :].decode(_MARKS.get(mark, "utf-8"), "replace")
    return text.replace("\r\n" if "\n" in text else "\r", "\n")


def read_text(path: Path) -> str:
    """A file's text, or nothing if there is no such file."""
    try:
        return to_text(path.read_bytes())
    except FileNotFoundError:
        return ""
