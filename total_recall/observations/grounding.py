"""Checks that what a model wrote rests on what it cites."""

import re

from total_recall.text.words import content_words

# A paraphrase keeps at least this share of its words; an invention has almost none.
_LEAST_SHARED = 0.3
# Dates and times, which a model works out from "tomorrow at three".
_WORKED_OUT = r"\b\d{4}-\d\d-\d\d\b|\b\d\d?:\d\d\b|\b(?:19|20)\d\d\b"


def is_grounded(claim: str, evidence: str) -> bool:
    claim = re.sub(_WORKED_OUT, " ", claim)
    words = content_words(claim)
    if not words or len(words & content_words(evidence)) < _LEAST_SHARED * len(words):
        return False
    return {number for number in numbers(claim) if len(number) > 2} <= numbers(evidence)


def numbers(text: str) -> set[str]:
    """Each number's digits, so that 2,140 and 2140 are one."""
    return set(re.findall(r"\d+", re.sub(r"(?<=\d)[,.'](?=\d{3}\b)", "", text)))
