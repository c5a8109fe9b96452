"""Tell a standing instruction from an order for the task at hand."""

import re

from total_recall.observations.builtin.reading import Reading
from total_recall.text.words import word_set

# "Never push", "we always squash" and "..., never pip", but not "the build always fails".
_BINDING_ALWAYS = re.compile(
    r"(?:^|[,;:—-] ?|\b(?:we|you|should|must|please|and|but) )(?:always|never)\b"
    r"(?! (?:\w+ed|\w{3,}ing|been|seen|heard|had|thought|knew|know|got|a|an|so|the|mind)\b)",
    re.IGNORECASE,
)
# An order that rules out an alternative, sets a limit or covers every case.
_CONVENTION = re.compile(
    r", not (?!the|this|that)|\binstead of (?!the|this|that)|^stop \w+ing\b|使わ[ずな]"
    r"|^keep \w+s? (?:under|below|short|small|in)\b|^(?:make sure|ensure) (?:that )?(?:all|every) ",
    re.IGNORECASE,
)
_ENGLISH_ALWAYS = word_set("always never")
_PROHIBITIONS = word_set("don't dont avoid 不要 别")
_CHOICES = word_set("""
    use prefer indent store nutze benutze verwende nimm usa utiliza utilise utilisez используй
""")
_DESCRIBING = word_set("that which me")
_THIS_CASE = word_set("the this that these those it them anything any")


def is_standing(reading: Reading, verb: str, briefing: bool) -> bool:
    """Whether a sentence, whose command verb is `verb` or "", lays down a rule."""
    cues = reading.cues
    if "hedge" in cues or "saying" in cues or reading.length < 3:
        return False
    if "policy" in cues:
        return True
    if "one_off" in cues or reading.pleasantries > len(reading.specifics) / 2:
        return False
    if "always" in cues:
        return _always_binds(reading, verb)
    if briefing:
        return False
    if "only" in cues:
        return bool(verb) or "obligation" in cues
    if verb and "recurring" in cues:
        # "Add a job that runs daily" describes the job.
        return _DESCRIBING.isdisjoint(reading.tokens[1:]) and "a" not in reading.tokens[:3]
    return is_prohibition(reading, verb) and _THIS_CASE.isdisjoint(reading.tokens)


def is_prohibition(reading: Reading, verb: str) -> bool:
    forbids = verb in _PROHIBITIONS or reading.tokens[:2] == ["do", "not"]
    return forbids and bool(reading.specifics) and not reading.cues & {"one_off", "saying", "self"}


def is_choice(reading: Reading, verb: str) -> bool:
    """ "Use tabs in Makefiles" outlasts the task; "use the Read tool to open it" does not."""
    if "one_off" in reading.cues:
        return False
    if _CONVENTION.search(reading.text):
        return True
    return (
        verb in _CHOICES
        and "to" not in reading.tokens
        and _THIS_CASE.isdisjoint(reading.tokens[:3])
    )


def _always_binds(reading: Reading, verb: str) -> bool:
    if _ENGLISH_ALWAYS.isdisjoint(reading.tokens):
        addressed = verb or reading.cues & {"group", "obligation"}
        return bool(addressed) and "past" not in reading.cues
    if verb:
        return bool(_BINDING_ALWAYS.search(reading.text)) or "self" not in reading.cues
    told = "past" in reading.cues or reading.tokens[0] in ("i", "i'm", "i've", "it's", "my", "me")
    return not told and bool(_BINDING_ALWAYS.search(reading.text))
