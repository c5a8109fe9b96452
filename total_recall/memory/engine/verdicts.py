"""Decide whether a statement is kept, and as what."""

import re
from typing import NamedTuple

from total_recall.memory.engine.instructions import (
    is_choice,
    is_convention,
    is_prohibition,
    is_standing,
)
from total_recall.memory.engine.mood import command_verb
from total_recall.memory.engine.noise import says_nothing
from total_recall.memory.engine.reading import Reading, read
from total_recall.memory.engine.scoring import is_telling
from total_recall.memory.engine.situation import Situation
from total_recall.store.notes.note import ORDERS


class Verdict(NamedTuple):
    type: str
    importance: float


# Filing keeps a personal fact of this importance for good.
TRAIT = Verdict("fact", 8)
# The first cue that a statement holds decides.
_BY_CUE = {
    "goal": Verdict("goal", 7),
    "decision": Verdict("decision", 6),
    "deadline": Verdict("fact", 7),
    "preference": Verdict("preference", 7),
    "vital": Verdict("fact", 7),
    "biography": Verdict("fact", 7),
    "remember": Verdict("fact", 7),
    "in_progress": Verdict("context", 3),
    "plan": Verdict("fact", 6),
    "correction": Verdict("fact", 6),
    "obligation": Verdict("fact", 6),
    "recurring": Verdict("habit", 5),
    "time": Verdict("event", 4),
    "past": Verdict("event", 4),
}
# In plain talk these are kept however few words they have.
_ALWAYS_TELLING = frozenset(_BY_CUE) - {"in_progress", "time", "past"}
_MORE_THAN_AN_ORDER = frozenset({"remember", "decision", "biography"})
_NOT_A_TRAIT = frozenset({"hedge", "one_off", "time", "future", "condition", "work"})
# A quotation of several sentences opens in one of them and closes in another.
_QUOTATION = re.compile(r"""["“«„「](?:\w[^"“”»」]*+)(?:["“”»」]|$)|^[^"“]++(?<=[.!])["”]$""")
_PHONE_CALL = re.compile(r"[Cc]all me (?:at|on|in|back|later|after|before|about)\b")
_ADVISING = frozenset({"advice", "listener", "hedge", "request"})
# "Deployed v2.3", "I've fixed", "Done: renamed", but not the heading "Added Logging: ...".
_REPORT = re.compile(
    r"(?:Done[:,] |\W{1,3})?(?:I(?:'ve| have)? )?(?:also |just |successfully |now )?(\w+)"
)


def judge_person(reading: Reading, position: int, situation: Situation) -> Verdict | None:
    plain_talk = not situation.among_friends
    verb = command_verb(reading) if plain_talk else ""
    if plain_talk and (instruction := _instruction(unquoted(reading), verb, situation)):
        return instruction
    if says_nothing(reading, position, situation):
        return None
    cues = reading.cues
    if ("request" in cues or verb) and not cues & _MORE_THAN_AN_ORDER:
        return None if situation.briefing else _lasting_order(reading, verb)
    if plain_talk and _is_trait(unquoted(reading)):
        return TRAIT
    cued = plain_talk and not cues.isdisjoint(_ALWAYS_TELLING) and reading.length > 2
    if not (cued or is_telling(reading, position, situation)):
        return None
    if "hedge" in cues and "deadline" not in cues:
        return Verdict("context", 3)
    for cue, verdict in _BY_CUE.items():
        if cue in (unquoted(reading).cues if verdict.type in ORDERS else cues):
            return verdict
    return Verdict("fact", 5 if situation.sober else 4)


def judge_assistant(reading: Reading, early: bool) -> Verdict | None:
    """Assistants say far more than people do, so only outcomes and findings count."""
    cues = reading.cues
    if cues & _ADVISING or reading.text.endswith(":") or not reading.specifics:
        return None
    if "finding" in cues:
        return Verdict("fact", 5)
    if "outcome" in cues and len(reading.specifics) > 2 and _reports_own_act(reading, early):
        return Verdict("event", 5 if reading.exact else 4)
    return None


def _instruction(reading: Reading, verb: str, situation: Situation) -> Verdict | None:
    if is_standing(reading, verb, situation.briefing):
        return Verdict("rule", 8)
    # After a question, "No meetings on Friday" may be just the answer.
    is_answer = situation.heard.asked and not verb
    if not (situation.briefing or is_answer) and is_convention(reading, verb):
        return Verdict("preference", 6)
    return None


def unquoted(reading: Reading) -> Reading:
    """Words that a person quotes are not their instruction."""
    text = reading.text
    if text.isascii() and '"' not in text:
        return reading
    return read(_QUOTATION.sub("x", text)) if _QUOTATION.search(text) else reading


def _is_trait(reading: Reading) -> bool:
    """A name, a home or a condition of health, which holds until the person says otherwise."""
    cues = reading.cues
    is_own = "trait" in cues and "self" in cues
    return is_own and cues.isdisjoint(_NOT_A_TRAIT) and not _PHONE_CALL.search(reading.text)


def _lasting_order(reading: Reading, verb: str) -> Verdict | None:
    if is_choice(reading, verb) or (verb and "correction" in reading.cues and reading.exact):
        return Verdict("decision", 5)
    return Verdict("context", 4) if is_prohibition(reading, verb) else None


def _reports_own_act(reading: Reading, early: bool) -> bool:
    # Deep in a long reply, "Added a footer" explains a sample or drafts someone's CV.
    if not early and "self" not in reading.cues:
        return False
    report = _REPORT.match(reading.text)
    if not report or ": " in reading.text[6:50]:
        return False
    return report[1].endswith("ed") or report[1].lower() in ("sent", "paid", "wrote")
