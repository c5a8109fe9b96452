"""Spans that the user marked as never to be stored."""

import re
from bisect import bisect
from collections.abc import Iterator
from typing import NamedTuple

# Stands where a span that was never closed has hidden the end of a text.
LEFT_OPEN = "[the rest is hidden: a private tag was left open]"
# A block of code that is closed again. What it holds is quoted, and means nothing to us.
FENCE = r"(?s)```(?:[^\n`]{1,300}|[^\n`]{0,100}\n.*?)```"

# Attributes are allowed, but a placeholder like <private key> is no tag.
_TAG = r"(?i)(`?)< {0,3}(/?) {0,3}private(?: [\w-]+=[^<>]{0,200})?\s*>(`?)"


class Screened(NamedTuple):
    public: str
    hidden: str = ""
    # How many spans are open at the end.
    depth: int = 0
    # Whether the span that is open began a line. Elsewhere the tag may only be mentioned.
    opens_a_line: bool = False


def without_private(text: str, depth: int = 0) -> Screened:
    """Split a text at its private spans. `depth` is how many are open before it."""
    if "<" not in text:
        return Screened("", text, depth) if depth else Screened(text)
    parts: tuple[list[str], list[str]] = [], []
    position, opened = 0, None
    tags = list(_tags(text))
    last_end = max((tag.start() for tag in tags if tag[2]), default=-1)
    for tag in tags:
        if not depth and (tag[2] or (tag[1] and tag[3] and tag.start() > last_end)):
            continue  # a stray end, or the tag itself quoted as code
        parts[bool(depth)].append(text[position : tag.start()])
        opened = opened if depth else tag.start()
        depth += -1 if tag[2] else 1
        position = tag.end()
    parts[bool(depth)].append(text[position:])
    public, hidden = "".join(parts[0]), "\n".join(parts[1])
    if not depth or opened is None:
        return Screened(public, hidden, depth)
    notice = LEFT_OPEN if public.strip() and text[position:].strip() else ""
    return Screened(public + notice, hidden, depth, text[opened - 1 : opened] in ("", "\n"))


def without_closed_spans(text: str) -> str:
    """For a file of lines, which keep their numbers. An open span ends with its own line."""
    kept, position, start, depth = [], 0, 0, 0
    for tag in _tags(text) if "<" in text else ():
        if not tag[2]:
            start, depth = start if depth else tag.start(), depth + 1
        elif depth and not (depth := depth - 1):
            kept += [text[position:start], "\n" * text.count("\n", start, tag.end())]
            position = tag.end()
    return "".join(kept) + text[position:]


def _tags(text: str) -> Iterator[re.Match[str]]:
    tags = list(re.finditer(_TAG, text))
    edges = [edge for fence in re.finditer(FENCE, text) for edge in fence.span()] if tags else []
    return (tag for tag in tags if bisect(edges, tag.start() + len(tag[1])) % 2 == 0)
