"""Tell a standing instruction from an order for the task at hand."""

import re

from total_recall.core.text.words import word_set
from total_recall.memory.engine.reading import Reading, read

# "Never push", "we always squash" and "..., never pip", but not "the build always fails".
_BINDING_ALWAYS = re.compile(
    r"(?:^|[,;:—-] ?|\b(?:we|you|should|must|please|and|but) )(?:always|never)\b"
    r"(?! (?:\w+ed|\w{3,}ing|been|seen|heard|had|thought|knew|know|got|a|an|so|the|mind)\b)",
    re.IGNORECASE,
)
# An order that rules out an alternative, sets a limit or a manner, or covers every case.
_CONVENTION = re.compile(
    r", not (?!the|this|that)|\binstead of (?!the|this|that)|\bstop \w+ing\b|使わ[ずな]"
    r"|^keep \w+s? (?:under|below|short|small|in)\b|^(?:make sure|ensure) (?:that )?(?:all|every) "
    r"|\b(?:ask|check with|warn) (?:me )?(?:first )?before\b|\byour (?:answers|replies|responses)",
    re.IGNORECASE,
)
# "No emojis in commits", "No semicolons", "Every release needs a tag".
_HOUSE_STYLE = re.compile(
    r"""no\ more\ \w | no\ (?:[\w-]+\ )?[\w-]+s(?:,?\ please)?[.!]?$
      | no\ (?:\S+\ ){1,2}(?:in|on|during|before|after)\ (?!the\ |this|that|\S+ed\b)
      | (?:all|every|each)\ (?:\S+\ ){1,3}(?:must|should|needs?|ha(?:s|ve)\ to)\ """,
    re.IGNORECASE | re.VERBOSE,
)
# "No errors in production" reports; it does not forbid.
_FINDINGS = word_set("""
    error errors warnings failures issues problems bugs change changes difference luck idea ideas
    results matches output response reply news updates worries thanks one new logs is are was were
""")
_ENGLISH_ALWAYS = word_set("always never")
_OTHER_ALWAYS = word_set("immer niemals siempre nunca jamás toujours sempre altijd nooit zawsze")
# After one of those, these go on to tell what happens rather than what to do.
_NARRATING = word_set(
    "wenn wieder der die das he ha hemos había es está me se que falla le la ho é"
)
_PROHIBITIONS = word_set("don't dont avoid 不要 别")
_CHOICES = word_set("""
    use prefer indent store nutze benutze verwende nimm usa utiliza utilise utilisez используй
""")
_EDITS = word_set("change set move rename replace fix")
_HOLDS_BACK_A_STEP = re.compile(r"\b(?:merge|push|run|fix|send|delete|close|restart) the \w+\W?$")
_DESCRIBING = word_set("that which me")
# An errand's subject starts here: "find out why it never fires", "draft a post: we never sleep".
_ERRAND_SUBJECT = re.compile(
    r"\b(?:why|whether|which|saying|warum|ob|por qué|pourquoi|почему)\b"
    r"|\ban? (?:\w+ ){0,2}\w+:|\b(?:an?|the) (?:\w+ ){1,3}that\b",
    re.IGNORECASE,
)
_OF_ONESELF = word_set("i i'm i've it's my me")
_POINTING = word_set("this that these those it them")
_THIS_CASE = _POINTING | word_set("the anything any")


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
    forbids_a_kind = verb in _PROHIBITIONS and _THIS_CASE.isdisjoint(reading.tokens)
    return forbids_a_kind and is_prohibition(reading, verb)


def is_convention(reading: Reading, verb: str) -> bool:
    """A way of working that is not said to be for ever, and yet outlasts the task."""
    tokens = reading.tokens
    if not reading.cues.isdisjoint(("one_off", "hedge", "passing")):
        return False
    if is_prohibition(reading, verb):
        return _POINTING.isdisjoint(tokens) and not _HOLDS_BACK_A_STEP.search(reading.text)
    if verb:
        is_edit = verb in _EDITS or not _POINTING.isdisjoint(tokens[:3])
        return not is_edit and bool(_CONVENTION.search(reading.text))
    is_report = "past" in reading.cues or "now" in tokens or not _FINDINGS.isdisjoint(tokens[:4])
    return not is_report and bool(_HOUSE_STYLE.match(reading.text))


def is_prohibition(reading: Reading, verb: str) -> bool:
    if verb not in _PROHIBITIONS and not _forbids_in_another_language(reading):
        return False
    is_aside = "one_off" in reading.cues or "saying" in reading.cues or "i" in reading.tokens
    return bool(reading.specifics) and not is_aside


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


def _forbids_in_another_language(reading: Reading) -> bool:
    cues = reading.cues
    return "forbidding" in cues and "self" not in cues and "past" not in cues


def _always_binds(reading: Reading, verb: str) -> bool:
    cues, tokens = reading.cues, reading.tokens
    if verb and _only_in_errand(reading):
        return False
    if _ENGLISH_ALWAYS.isdisjoint(tokens):
        addressed = verb or cues & {"group", "obligation", "request", "forbidding"}
        opens = tokens[0] in _OTHER_ALWAYS and tokens[1] not in _NARRATING and "self" not in cues
        return bool(addressed or opens) and not cues & {"past", "passing"}
    if verb:
        return bool(_BINDING_ALWAYS.search(reading.text)) or "self" not in cues
    told = "past" in cues or "complaint" in cues or tokens[0] in _OF_ONESELF
    return not told and bool(_BINDING_ALWAYS.search(reading.text))


def _only_in_errand(reading: Reading) -> bool:
    """Whether "always" comes only after the point at which an errand starts to describe."""
    subject = _ERRAND_SUBJECT.search(reading.text)
    if not subject or re.search(r"[,;] (?:and |but )?(?:always|never) \w+ \w", reading.text):
        return False
    return "always" not in read(reading.text[: subject.start()]).cues
