"""Measuring text and fitting it into a line or a budget."""

import re
from collections.abc import Sequence

_BYTES_PER_TOKEN = 4
# Terminal controls, and the marks that reorder or hide text.
_INVISIBLE = "[\x00-\x08\x0e-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2066-\u2069\ufeff]"


def count_words(text: str) -> int:
    """Line by line, since a list of all the words takes twelve times the room of the text."""
    return sum(len(line.split()) for line in text.split("\n"))


def count_tokens(text: str) -> int:
    """An estimate that needs no tokenizer. Counting bytes keeps it fair to other scripts."""
    return -(-len(text.encode(errors="replace")) // _BYTES_PER_TOKEN)


def clip_tokens(text: str, tokens: int) -> str:
    """Cut out the middle: a long message has its point at the start or at the end."""
    if count_tokens(text) <= tokens:
        return text
    gap = " […] "
    data = text.encode(errors="replace")
    half = max(1, (tokens * _BYTES_PER_TOKEN - len(gap.encode())) // 2)
    return data[:half].decode(errors="ignore") + gap + data[-half:].decode(errors="ignore")


def shorten(text: str, characters: int) -> str:
    return text if len(text) <= characters else text[: characters - 3] + "..."


def one_line(text: str) -> str:
    """Text that cannot start a line or a comment of its own in a Markdown file."""
    line = " ".join(text.split())
    if not line.isprintable():
        line = " ".join(re.sub(rf"\x1b\[[\d;]*m|{_INVISIBLE}", "", line).split())
    return re.sub("(?<!-)-{2,}>", "->", re.sub("<!-{2,}", "<!-", line)) if "--" in line else line


def first_few(items: Sequence[str]) -> str:
    return "; ".join(items[:3]) + (f", and {len(items) - 3:,} more" if len(items) > 3 else "")


def without_invisible(text: str) -> str:
    return re.sub(rf"\x1b\[[\d;]*[mK]|{_INVISIBLE}", "", text)


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def aligned(rows: Sequence[Sequence[str]], indent: str = "") -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [(indent + "  ".join(map(str.ljust, row, widths))).rstrip() for row in rows]
