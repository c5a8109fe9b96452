"""Measure a stretch of text: how much of it is specific, and which cues it holds."""

import re
from dataclasses import dataclass
from functools import lru_cache

from total_recall.core.text.vocabulary import (
    EVERYDAY,
    PLEASANTRIES,
    UNSPACED_GRAMMAR,
    UNSPACED_PLEASANTRIES,
)
from total_recall.core.text.words import STOPWORDS, stem, words
from total_recall.memory.engine.cues import HAS_UNSPACED, find_cues

_EVERYDAY_STEMS = frozenset(map(stem, EVERYDAY))
# A capital inside a sentence, unless it is someone being addressed: "Nice one, Ana!"
_NAME = re.compile(r""" (?<=[^,] )["“]?[A-ZÀ-ÞА-Я][^\W\d]|, [A-ZÀ-ÞА-Я]\w++(?![.!?,]|$)""")
_EXACT = re.compile(r"[\d`]|[./_](?<=\w.)\w\w")
_UNSPACED_PLEASANTRY = re.compile("|".join(sorted(UNSPACED_PLEASANTRIES, key=len, reverse=True)))


@dataclass(slots=True)
class Reading:
    text: str
    tokens: list[str]
    length: int
    specifics: set[str]
    pleasantries: int
    names: int
    # Holds a number, a path or code.
    exact: bool
    cues: set[str]

    @property
    def opens_in_the_past(self) -> bool:
        opening = " ".join(self.tokens[:5]) + " "
        return "ed " in opening.replace("eed ", "")


def read(text: str) -> Reading:
    tokens = counted = words(text)
    length, pleasantries = len(tokens), 0
    if not text.isascii() and HAS_UNSPACED.search(text):
        rest, pleasantries = _UNSPACED_PLEASANTRY.subn(" ", text)
        counted = words(UNSPACED_GRAMMAR.sub(" ", rest))
        # Bigrams overlap, so there are about two to a word.
        length = (length + 1) // 2
    specifics = set(map(_specific_stem, counted))
    specifics.discard("")
    pleasantries += len(PLEASANTRIES.intersection(counted))
    names, exact = len(_NAME.findall(text)), bool(_EXACT.search(text))
    cues = find_cues(text, tokens)
    return Reading(text, tokens, length, specifics, pleasantries, names, exact, cues)


def is_plainly_specific(text: str) -> bool:
    """Whether `read` would find several specifics. This is much quicker, but may miss them."""
    return text.isascii() and len(set(filter(None, map(_specific_stem, words(text))))) > 1


@lru_cache(maxsize=65536)
def _specific_stem(word: str) -> str:
    root = stem(word)
    if word in STOPWORDS or word in PLEASANTRIES or root in STOPWORDS or root in _EVERYDAY_STEMS:
        return ""
    return root
