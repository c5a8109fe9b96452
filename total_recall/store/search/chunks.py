"""Cuts a long text into parts that a small model can read whole."""

import math

# Scripts without spaces make a paragraph one word, so characters are limited too.
_BYTES_PER_WORD = 12


def chunks(text: str, most_words: int) -> list[str]:
    """At least one. They are equally long, so that no stub is left at the end."""
    words = text.split() or [""]
    parts = [" ".join(words[part]) for part in _slices(len(words), len(words) / most_words)]
    return [
        part[piece]
        for part in parts
        for piece in _slices(len(part), len(part.encode()) / (most_words * _BYTES_PER_WORD))
    ]


def _slices(length: int, least_count: float) -> list[slice]:
    step = math.ceil(length / max(math.ceil(least_count), 1)) or 1
    return [slice(start, start + step) for start in range(0, length or 1, step)]
