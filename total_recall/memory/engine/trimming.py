"""Drop the empty ends of a sentence. What is left is one unbroken, verbatim stretch."""

import re

from total_recall.core.text.vocabulary import INTERJECTIONS
from total_recall.memory.engine.mood import command_verb, is_question
from total_recall.memory.engine.reading import Reading, is_plainly_specific, read

# An interjection, perhaps with a name, up to its comma: "Oh wow, ", "Hey Ana - ", "Thanks, Bo!"
_OPENER = re.compile(r"([^\W\d]+)(?: (\w+)|, ([A-Z][a-z]+))?(?:, ?| ?[-–—] |[!.]+$)")
_SIGNPOST = re.compile(r"(?:By the way|Plus|Also|So|Speaking of which|Guess what),? ")
_JOINT = re.compile(
    r"""
    (?=[ ,;—-])(?:  # most characters fail this at once, which saves trying each branch
      \ [-–—]{1,2}\  | — | --?\ (?!and\b|or\b) | ;[ ]
    | (?:,\ (?:and\ |so\ |but\ )?|\ and\ (?!I\ )|\ so\ |\ but\ )
      (?=(?:it|I|we|they|he|she|that's|that\ was|which|can\ you|could\ you|please)\b)
    | ,\ (?:and\ |so\ |but\ )?(?=(?:how|what)\ (?:do|can|should|would|is|are|about)\b)
    | ,\ (?:so|but|and(?!\ my\b))\  | ,\ (?=[a-z]{3,12}ing\ )
    )""",
    re.VERBOSE,
)
# A clause with one of these may change what the rest of the sentence means.
_BINDING = frozenset({"negation", "condition", "correction", "hedge", "always", "result"})
_ERRANDS = frozenset({"fix", "check", "look", "try", "update", "run", "help", "see"})
_DEPENDENT = re.compile(
    r"(?:after|as|at|because|before|between|during|for|in|on|since|with|while)\b", re.IGNORECASE
)
_NEW_SUBJECT = re.compile(r"[A-Z]|(?:i|we|my|our|the|it)\b")
_CONDITIONAL = re.compile(r"(?:if|when|suppose|assuming|given|say|imagine)\b", re.IGNORECASE)


def statement_in(sentence: str) -> Reading | None:
    """The part of a sentence that could be worth a note, or None for a bare question."""
    sentence = _without_openers(sentence)
    joints = list(_JOINT.finditer(sentence))
    if not joints:
        return None if is_question(sentence) else read(sentence)
    starts = [0, *(joint.end() for joint in joints)]
    ends = [*(joint.start() for joint in joints), len(sentence)]
    clauses = [sentence[start:end] for start, end in zip(starts, ends, strict=True)]
    first, last = 0, _last_before_question(clauses)
    if last < 0:
        return None
    asked = last < len(clauses) - 1
    # "After the move, I was so happy" needs its second half to be a sentence.
    needed = int(bool(_DEPENDENT.match(sentence)))
    while last > needed and _says_nothing(clauses[last]):
        last -= 1
    while first < last and _NEW_SUBJECT.match(clauses[first + 1]) and _is_preamble(clauses[first]):
        first += 1
    reading = read(sentence[starts[first] : ends[last]])
    return None if asked and "listener" in reading.cues else reading


def _without_openers(sentence: str) -> str:
    while (opener := _OPENER.match(sentence)) and opener[1].lower() in INTERJECTIONS:
        second = opener[2]
        if second and not (second.lower() in INTERJECTIONS or second.istitle()):
            break
        sentence = sentence[opener.end() :]
    signpost = _SIGNPOST.match(sentence)
    return sentence[signpost.end() :] if signpost else sentence


def _last_before_question(clauses: list[str]) -> int:
    """People state their case and ask in one breath: "We moved to Lyon, can you update it?"."""
    for position, clause in enumerate(clauses):
        if is_question(clause):
            return -1 if _CONDITIONAL.match(clauses[0]) else position - 1
    return len(clauses) - 1


def _is_empty(reading: Reading) -> bool:
    return len(reading.specifics) <= min(reading.pleasantries, 1) and not (
        reading.names or reading.exact or reading.cues & _BINDING
    )


def _says_nothing(clause: str) -> bool:
    return not is_plainly_specific(clause) and _is_empty(read(clause))


def _is_preamble(clause: str) -> bool:
    reading = read(clause)
    is_errand = command_verb(reading) in _ERRANDS and not reading.cues & _BINDING
    return is_errand or _is_empty(reading)
