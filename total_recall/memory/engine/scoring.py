"""Score a person's statement by how much it tells for its length.

The weights add up like logarithms: 0.7 more means about twice as likely to be asked for later.
"""

import re
from math import log

from total_recall.core.text.words import word_set
from total_recall.memory.engine.reading import Reading
from total_recall.memory.engine.situation import Situation

# Lowering the bar keeps more. `benchmarks/retention.py` shows what that gains and costs.
_BAR = -0.98
# Length counts against a statement only up to this many words.
_LONG = 40

_CUE_WEIGHTS = {
    "remember": 1.0,
    "time": 0.5,
    "deadline": 0.4,
    "news": 0.4,
    "vital": 0.35,
    "correction": 0.3,
    "goal": 0.3,
    "recurring": 0.3,
    "biography": 0.2,
    "decision": 0.2,
    "naming": 0.2,
    "plan": 0.2,
    "quantity": 0.15,
    "self": 0.05,
    "musing": -0.25,
    "listener": -0.35,
    "saying": -0.5,
    "passing": -0.8,
}
# Speakers tell of themselves with "I" and "we", and remark on things with "it" and "that".
_FIRST_WORD_WEIGHTS = {
    **dict.fromkeys(word_set("i i'm i've we we're we've my our"), 0.2),
    **dict.fromkeys(word_set("it it's that that's"), -0.45),
}
_INTRODUCING = word_set("a an some")
_DEFINING = word_set("is are")
_ADDRESS = re.compile(r", [A-Z][a-z]+[.!]?$")


def is_telling(reading: Reading, position: int, situation: Situation) -> bool:
    """`position` counts the earlier statements of the message that held anything specific."""
    cues = sum([_CUE_WEIGHTS.get(cue, 0.0) for cue in reading.cues])
    return cues + _density(reading, situation) + _form(reading) + _place(position, situation) > _BAR


def _density(reading: Reading, situation: Situation) -> float:
    fresh = len(reading.specifics - situation.heard.specifics)
    thin = len(reading.specifics) == 1 and not reading.names
    return (
        0.65 * log(1 + fresh)
        - 0.8 * log(1 + min(reading.length, _LONG))
        - 0.6 * thin
        + 0.5 * min(reading.names, 2)
        + 0.4 * reading.exact
    )


def _form(reading: Reading) -> float:
    text, tokens = reading.text, reading.tokens
    is_attachment, is_list = text.startswith("["), min(text.count(","), 2)
    return (
        _FIRST_WORD_WEIGHTS.get(tokens[0], 0.0)
        + 0.3 * ('"' in text)
        + 0.15 * is_list
        + 0.15 * (not _DEFINING.isdisjoint(tokens))
        + 0.1 * (not _INTRODUCING.isdisjoint(tokens))
        + 0.1 * reading.opens_in_the_past
        - 0.4 * bool(is_list and _ADDRESS.search(text))
        - 0.6 * is_attachment
    )


def _place(position: int, situation: Situation) -> float:
    answers_directly = situation.heard.asked_openly and position == 0
    return (
        0.35 * situation.sober
        + 0.4 * situation.heard.asked
        + 0.4 * answers_directly
        - 0.3 * situation.asks
        - 0.7 * situation.briefing
    )
