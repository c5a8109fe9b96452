"""What surrounds a sentence: the tone of its message and the turn before it."""

import re
from typing import NamedTuple

from total_recall.memory.engine.mood import command_verb
from total_recall.memory.engine.reading import Reading

_OPEN_QUESTION = re.compile(r"\b(?:what|which|where|who|when|how (?:long|many|much))\b", re.I)
_BRIEFING_SENTENCES = 7
_SMALL_TALK = frozenset({"listener", "musing"})


class Heard(NamedTuple):
    """What another speaker has just said."""

    specifics: frozenset[str] = frozenset()
    asked: bool = False
    # The question wants more than yes or no.
    asked_openly: bool = False
    from_person: bool = False


class Situation(NamedTuple):
    # Work or plain talk, in which a bare statement is meant as information.
    sober: bool
    # A long order for one task, whose details will not matter afterwards.
    briefing: bool
    asks: bool
    heard: Heard

    @property
    def among_friends(self) -> bool:
        """In small talk between people, an imperative is a tip rather than an order or a rule."""
        return self.heard.from_person and not self.sober


def heard_from(statements: list[Reading], questions: list[str], person: bool) -> Heard:
    # To repeat a person is to react, but to repeat an assistant is often to decide.
    specifics = frozenset().union(*[statement.specifics for statement in statements if person])
    return Heard(specifics, bool(questions), any(map(_OPEN_QUESTION.search, questions)), person)


def is_briefing(statements: list[Reading]) -> bool:
    if len(statements) < _BRIEFING_SENTENCES:
        return False
    orders = sum(bool(command_verb(s)) and "always" not in s.cues for s in statements)
    return orders >= 2 or bool(orders and command_verb(statements[0]))


def is_sober(text: str, statements: list[Reading], in_project: bool) -> bool:
    if in_project or (len(statements) == 1 and "?" not in text and "! " not in text):
        return True
    if any(statement.pleasantries or statement.cues & _SMALL_TALK for statement in statements):
        return False
    return "!" not in text or any("work" in statement.cues for statement in statements)
