"""Recognise statements that hold words but nothing to remember."""

import re

from total_recall.core.text.redact import REDACTED
from total_recall.core.text.words import word_set
from total_recall.memory.engine.reading import Reading
from total_recall.memory.engine.situation import Situation

_NUMBERED = word_set("step part option phase task item question attempt round user schritt paso")
_LABEL = re.compile(r"\w+:? #?(?:\d{1,2}|[A-Z])(?:(?: of |/)\d+)?[.)]?")
_UNFINISHED = word_set("is are the and or ist es est")
_ENDING_IN_A_VERB = word_set("where what how who as")
# The most specific words that a remark about the moment holds. More, and it tells something too.
_FEW = 3
_LONGEST_STUB = 7
_ANCHORS = frozenset({"group", "time", "deadline", "remember", "vital", "trait", "preference"})


def says_nothing(reading: Reading, position: int, situation: Situation) -> bool:
    text = reading.text
    if not reading.specifics or text.endswith(":") or _is_stub(reading):
        return True
    if text.startswith("[") and text.endswith("]"):
        # Alone, this is a host's placeholder rather than a caption.
        return position == 0 and situation.sober
    is_pleasantry = len(reading.specifics) == 1 and reading.pleasantries and reading.length < 5
    if is_pleasantry and not (reading.names or (reading.exact and " " in text)):
        return True
    if " " not in text and (text.isascii() or reading.length == 1):
        return not situation.heard.asked
    if not situation.among_friends and _is_of_the_moment(reading):
        return True
    # The items of a task's checklist are mostly fragments with no full stop, or conditions.
    is_item = situation.briefing and (text[-1] not in ".!。" or reading.tokens[0] == "if")
    return is_item and reading.cues.isdisjoint({"self", "group", "correction", "remember"})


def _is_stub(reading: Reading) -> bool:
    """ "Step 1", or what is left of a sentence whose point was a secret."""
    text, tokens = reading.text, reading.tokens
    if reading.length > _LONGEST_STUB:
        return False
    if tokens[0] in _NUMBERED and _LABEL.fullmatch(text):
        return True
    breaks_off = (
        tokens[-1] in _UNFINISHED and text[-1].islower() and _ENDING_IN_A_VERB.isdisjoint(tokens)
    )
    return breaks_off or text.lower().rstrip(".").endswith(REDACTED)


def _is_of_the_moment(reading: Reading) -> bool:
    """A guess, a complaint or "it still fails", with no name or date to make it more."""
    cues = reading.cues
    if cues.isdisjoint(("hedge", "complaint", "passing")) or not cues.isdisjoint(_ANCHORS):
        return False
    named, own = bool(reading.names), "self" in cues
    # "Docker doesn't work on NixOS" is a finding, and "I might move to Oslo" is news.
    tells_more = (named or own) if "passing" in cues else (named and own)
    return min(len(reading.specifics), reading.length) <= _FEW and not tells_more
