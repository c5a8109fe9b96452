"""The terms by which two claims are compared: words, names from code, and signs."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from total_recall.core.text.words import ARTICLES, STOPWORDS, stem, word_set, words

CHANGE_CUES = word_set("now anymore henceforth jetzt nun ahora maintenant désormais agora теперь")
CONDITIONS = word_set("if when unless except but only until for in on during wenn si если")
COMPARISONS = word_set("< > <= >= ≤ ≥")
SIGNS = COMPARISONS | {":", "="}

# A path, an address, a flag or a name from code is one term.
_LITERAL = r"[/@_\\]|\w[+#]+$|^--?\w|[a-zA-Z]{2}\.\w|^[$€£¥]"
# Alone or before a number, which leaves out tags and arrows.
_COMPARISON = r"((?<!\S)[<>≤≥]=?(?!\S)|(?<![-=<>])[<>≤≥]=?(?=-?\d))"
_WEEKDAY = re.compile(r"(?:mon|tues|wednes|thurs|fri|satur|sun)da[yi]")
_NUMBER = re.compile(r"v?\d[\d.]*(?:am|pm)?")
_REMEMBERED_WORDS = 16_384


class Term(NamedTuple):
    word: str
    stem: str
    is_name: bool


def terms_of(text: str) -> Iterator[Term]:
    """In order, without articles and cues of change."""
    for position, chunk in enumerate(re.findall(r"`[^`]+`|\S+", text.replace("−", "-"))):
        yield from _terms_of_chunk(chunk, position == 0)


@lru_cache(maxsize=_REMEMBERED_WORDS)
def term_stem(word: str) -> str:
    """A word's stem, marked if it could be taken for a function word: "note" is not "not"."""
    if word in STOPWORDS:
        return word
    return f"{stem(word)}_" if stem(word) in STOPWORDS else stem(word)


@lru_cache(maxsize=_REMEMBERED_WORDS)
def value_kind(term: str) -> str:
    """Two values can replace each other only if they are of one kind."""
    return "number" if _NUMBER.fullmatch(term) else "day" if _WEEKDAY.fullmatch(term) else ""


@lru_cache(maxsize=_REMEMBERED_WORDS)
def _terms_of_chunk(chunk: str, is_first: bool) -> tuple[Term, ...]:
    bare = chunk.strip("`*\"'“”()[],;:!").rstrip(".")
    is_name = chunk[0] == "`" or (not is_first and bare != bare.lower())
    terms: list[Term] = []
    for piece in re.split(_COMPARISON, bare):
        if piece not in COMPARISONS:
            terms += _terms_in(piece, is_name)
        elif not is_first or piece != chunk:  # an opening ">" marks a quotation
            terms.append(Term(piece, piece, is_name=False))
    if chunk.endswith(":") or chunk == "=":
        terms.append(Term(chunk[-1], chunk[-1], is_name=False))
    return tuple(terms)


def _terms_in(piece: str, is_name: bool) -> Iterator[Term]:
    if re.search(_LITERAL, piece) and " " not in piece:
        yield Term(piece, piece, is_name=True)
        return
    for word in words(piece):
        is_article = word in ARTICLES and not (is_name and word == "a")  # but "plan A"
        if not is_article and word not in CHANGE_CUES:
            yield Term(word, term_stem(word), is_name)
