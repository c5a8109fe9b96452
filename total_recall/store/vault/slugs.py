"""A node's id, which is also the name of its file."""

import unicodedata
from collections.abc import Container
from itertools import count

from total_recall.core.text.digest import digest

_MAX_WORDS = 7
_MAX_BYTES = 60


def as_slug(name: str) -> str:
    """Lower-case letters and digits of any script, joined by hyphens. It cannot name a path."""
    folded = unicodedata.normalize("NFKC", name).lower().replace("'", "").replace("’", "")
    kept = (sign if unicodedata.category(sign)[0] in "LMN" else " " for sign in folded)
    # A mark without a letter, such as the one that follows an emoji, is no word.
    return "-".join(word for word in "".join(kept).split() if any(map(str.isalnum, word)))


def new_slug(title: str, taken: Container[str]) -> str:
    opening = "-".join(as_slug(title).split("-")[:_MAX_WORDS])
    clipped = opening.encode()[:_MAX_BYTES].decode(errors="ignore").rstrip("-")
    return unique(clipped or f"note-{digest(title, length=6)}", taken)


def unique(slug: str, taken: Container[str]) -> str:
    numbered = (slug if number == 1 else f"{slug}-{number}" for number in count(1))
    return next(name for name in numbered if name not in taken)
