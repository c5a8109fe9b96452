"""Text as we write it: measured, fitted into a line, marked as ours, or reduced to an id.

The observer knows our own output by these marks when it comes back in a transcript. Hooks load
this, so it imports little.
"""

import re
from collections.abc import Sequence

_BYTES_PER_TOKEN = 4
# Terminal controls, and the marks that reorder or hide text.
_INVISIBLE = "[\x00-\x08\x0e-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2066-\u2069\ufeff]"

# Opens every prompt that we send. A session that starts with it is one of our model calls.
OWN_CALL = "[total-recall model call]"

# Stands where `forget` has cut words out.
FORGOTTEN = "[forgotten]"

_CONTEXT_TAG = "total-recall-context"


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


def as_context(text: str) -> str:
    """Wrap text that we hand to an agent. Stored text cannot close the wrapper early."""
    inner = re.sub(f"(?i)<(?=/?{_CONTEXT_TAG})", "‹", text)
    return f"<{_CONTEXT_TAG}>\n{inner}\n</{_CONTEXT_TAG}>"


def without_context(text: str) -> str:
    """Remove what `as_context` wrapped, also where a host cut off its end."""
    if _CONTEXT_TAG not in text:
        return text
    text = re.sub(rf"(?s)<{_CONTEXT_TAG}>(?:(?!<{_CONTEXT_TAG}>).)*?</{_CONTEXT_TAG}>", "", text)
    return re.sub(rf"(?s)<{_CONTEXT_TAG}>\r?\n.*", "", text)  # a mere mention goes on in its line


def as_outside(text: str) -> str:
    """Quote one line that neither the user nor their agent wrote."""
    return f"outside text: “{text.replace('“', '‘').replace('”', '’')}”"


def digest(*parts: str, length: int = 12) -> str:
    """A short id that is the same whenever its parts are."""
    import hashlib  # loads OpenSSL, which hooks cannot afford

    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:length]
