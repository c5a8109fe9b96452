"""Checks that what a model wrote rests on what it cites. Words can show only the gross faults."""

import re

from total_recall.core.text.claims import is_negative
from total_recall.core.text.sentences import sentences
from total_recall.core.text.words import NEGATIONS, content_words, overlap, words

# A paraphrase keeps at least this share of its words; an invention has almost none.
_LEAST_SHARED = 0.3
# Dates and times, which a model works out from "tomorrow at three".
_WORKED_OUT = (
    r"\b\d{4}-\d\d-\d\d\b|\b\d\d?:\d\d\b|\b(?:19|20)\d\d\b|\b[A-Z][a-z]+day\b"
    r"|\b(?:Jan|Febr)uary|\b(?:March|April|May|June|July|August)\b|\b[A-Z][a-z]+(?:emb|ob)er\b"
)
# Above this share of capitals they mark nouns, as in German, and not names.
_MOST_NAMES = 0.25
_NAME_START = 4


def is_grounded(claim: str, evidence: str, surroundings: str = "") -> bool:
    """A name may also come from the `surroundings`, since "it" may stand for one."""
    if _drops_a_denial(claim, evidence) or _adds_a_denial(claim, evidence):
        return False
    claim = re.sub(_WORKED_OUT, " ", claim)
    if overlap(content_words(claim), content_words(evidence)) < _LEAST_SHARED:
        return False
    known = f"{evidence} {surroundings}".casefold()
    return _has_only_numbers_of(claim, evidence) and all(
        name.casefold()[:_NAME_START] in known for name in _names(claim)
    )


def _has_only_numbers_of(claim: str, evidence: str) -> bool:
    """Small ones are let pass, because a model writes "three" as 3."""
    return {number for number in numbers(claim) if len(number) > 2} <= numbers(evidence)


def numbers(text: str) -> set[str]:
    """Each number's digits, so that 2,140 and 2140 are one."""
    return set(re.findall(r"\d+", re.sub(r"(?<=\d)[,.'](?=\d{3}\b)", "", text)))


def _drops_a_denial(claim: str, evidence: str) -> bool:
    """It restates "Never deploy on Fridays" in full, but for the "never"."""
    if (
        NEGATIONS & set(words(claim))
        or is_negative(claim)
        or re.search(r"\b(?:instead|over|than)\b", claim)
    ):
        return False
    said = content_words(claim)
    restated = [text for text in sentences(evidence) if set() < content_words(text) <= said]
    return bool(restated) and all(map(is_negative, restated))


def _adds_a_denial(claim: str, evidence: str) -> bool:
    if not is_negative(claim):
        return False
    said = content_words(claim)
    restated = [text for text in sentences(evidence) if content_words(text) == said]
    return bool(restated) and not any(map(is_negative, restated))


def _names(claim: str) -> list[str]:
    later = re.findall(r"(?<=[\w,] )[^\W\d_]{3,}", claim)
    capitals = [word for word in later if word[0].isupper()]
    if len(capitals) > max(1, _MOST_NAMES * len(later)):
        return [word for word in capitals if not word.istitle()]
    return capitals
