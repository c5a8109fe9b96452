"""Spans that the user marked as never to be stored."""

import re

# Attributes are allowed, but a placeholder like <private key> is no tag.
_TAG = r"(?i)(`?)< {0,3}(/?) {0,3}private(?: [\w-]+=[^<>]{0,200})?\s*>(`?)"


def without_private(text: str, depth: int = 0) -> tuple[str, int]:
    """Remove private spans. `depth` is how many are open, before the text and after it."""
    if "<" not in text:
        return "" if depth else text, depth
    kept, position = [], 0
    tags = list(re.finditer(_TAG, text))
    last_end = max((tag.start() for tag in tags if tag[2]), default=-1)
    for tag in tags:
        if not depth and (tag[2] or (tag[1] and tag[3] and tag.start() > last_end)):
            continue  # a stray end, or the tag itself quoted as code
        if not depth:
            kept.append(text[position : tag.start()])
        depth += -1 if tag[2] else 1
        position = tag.end()
    return "".join(kept) + ("" if depth else text[position:]), depth
