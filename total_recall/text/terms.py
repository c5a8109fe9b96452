"""The terms by which two claims are compared: words, names from code, and signs."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from total_recall.text.words import ARTICLES, STOPWORDS, stem, word_set, words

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


class Term(NamedTuple):
    word: str
    stem: str
    is_name: bool


def terms_of(text: str) -> Iterator[Term]:
    """In order, without articles and cues of change."""
    for position, chunk in enumerate(re.findall(r"`[^`]+`|\S+", text.replace("−", "-"))):
        bare = chunk.strip("`*\"'“”()[],;:!").rstrip(".")
        is_name = chunk[0] == "`" or (position > 0 and bare != bare.lower())
        for piece in re.split(_COMPARISON, bare):
            if piece not in COMPARISONS:
                yield from _terms_in(piece, is_name)
            elif position or piece != chunk:  # an opening ">" marks a quotation
                yield Term(piece, piece, is_name=False)
        if chunk.endswith(":") or chunk == "=":
            yield Term(chunk[-1], chunk[-1], is_name=False)


def term_stem(word: str) -> str:
    """A word's stem, marked if it could be taken for a function word: "note" is not "not"."""
    if word in STOPWORDS:
        return word
    return f"{stem(word)}_" if stem(word) in STOPWORDS else stem(word)


def value_kind(term: str) -> str:
    """Two values can replace each other only if they are of one kind."""
    return "number" if _NUMBER.fullmatch(term) else "day" if _WEEKDAY.fullmatch(term) else ""


def _terms_in(piece: str, is_name: bool) -> Iterator[Term]:
    if re.search(_LITERAL, piece) and " " not in piece:
        yield Term(piece, piece, is_name=True)
        return
    for word in words(piece):
        is_article = word in ARTICLES and not (is_name and word == "a")  # but "plan A"
        if not is_article and word not in CHANGE_CUES:
            yield Term(word, term_stem(word), is_name)
