"""The words by which a later turn can be seen to repeat an earlier one."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import filterfalse
from typing import NamedTuple

from total_recall.core.text.vocabulary import EVERYDAY, PLEASANTRIES
from total_recall.core.text.words import STOPWORDS, stem, words

# "85,000", "555 0199", "WB-1204" and "ana@example.com" are each one word.
_WORD = r"\d+(?:[ ,]\d{2,})+\b|[^\W_]+(?:[-./:@'’_][^\W_]+)*"
_CODE_DIGITS = 3


class Keyword(NamedTuple):
    key: str  # the same whatever the word's case and ending
    start: int
    end: int
    # A number, address or label such as 4412 or QX7731, which hardly comes again by chance.
    is_code: bool
    is_name: bool


def keywords_in(text: str) -> Iterator[Keyword]:
    """Each word that could name a subject or a value, in order."""
    for found in re.finditer(_WORD, text):
        written, (start, end) = found[0], found.span()
        if written.isascii() and _is_code(written):
            key = re.sub(r"['’]s$|[\W_]", "", written.lower())
            yield Keyword(key, start, end, is_code=True, is_name=False)
            continue
        is_name = written[0].isupper() and bool(
            re.search(r"[\w,] $|\b[A-Z]\w{0,2}\. $", text[max(start - 6, 0) : start])
        )
        for word in words(written):
            if word not in STOPWORDS and (is_name or stem(word) not in _everyday_stems()):
                at = start + max(written.casefold().find(word), 0)
                yield Keyword(stem(word), at, min(at + len(word), end), _is_code(word), is_name)


def keys_in(text: str) -> set[str]:
    return {word.key for word in keywords_in(text)}


def codes_in(text: str) -> set[str]:
    """The keys of its codes alone, which are much quicker to find."""
    if not re.search(r"\d\W?\d|@", text):
        return set()
    mixed = " ; ".join(filter(_is_code, filterfalse(str.isalpha, re.findall(_WORD, text))))
    return {word.key for word in keywords_in(mixed) if word.is_code}


def _is_code(word: str) -> bool:
    return "@" in word or sum(map(str.isdigit, word)) >= _CODE_DIGITS


@cache
def _everyday_stems() -> frozenset[str]:
    return frozenset(map(stem, EVERYDAY | PLEASANTRIES))
