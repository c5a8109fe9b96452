"""Cuts a long text into the passages that are searched and shown."""

import re
from collections.abc import Iterator

# In characters. A text of up to one and a half times this stays whole.
_LENGTH = 400
# The best place to cut comes first: a heading or paragraph, a line, a sentence, a word.
_BREAKS = (r"\n\n+|\n(?=#)", r"\n", r"(?<=[.!?;:])\s|(?<=[。！？])", r"\s")


def passages(text: str) -> Iterator[tuple[int, int]]:
    """Where each starts and ends. There is at least one, and together they are the whole text."""
    length, start = _LENGTH if text.isascii() else _length_in(text), 0
    while len(text) - start > length * 3 // 2:
        end = _cut(text, start + length // 2, start + length * 5 // 4)
        yield start, end
        start = end
    yield start, len(text)


def _length_in(text: str) -> int:
    """A script whose characters take more bytes mostly says more with each."""
    head = text[: 10 * _LENGTH]
    return _LENGTH * 3 * len(head) // (len(head) + 2 * len(head.encode(errors="replace")))


def _cut(text: str, least: int, most: int) -> int:
    for pattern in _BREAKS:
        if ends := [found.end() for found in re.finditer(pattern, text[least:most])]:
            return least + ends[-1]
    return most
