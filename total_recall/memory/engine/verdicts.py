"""Judges a sentence: whether it is noise, what type of note it would make, and how important."""

import re
from math import log
from typing import NamedTuple

from total_recall.core.text.secret_names import REDACTED
from total_recall.core.text.words import word_set
from total_recall.memory.engine.reading import Reading, command_verb, read
from total_recall.store.notes.note import ORDERS

_OPEN_QUESTION = re.compile(r"\b(?:what|which|where|who|when|how (?:long|many|much))\b", re.I)
_BRIEFING_SENTENCES = 7
_SMALL_TALK = frozenset({"listener", "musing"})

_NUMBERED = word_set("step part option phase task item question attempt round user schritt paso")
_LABEL = re.compile(r"\w+:? #?(?:\d{1,2}|[A-Z])(?:(?: of |/)\d+)?[.)]?")
_UNFINISHED = word_set("is are the and or ist es est")
_ENDING_IN_A_VERB = word_set("where what how who as")
# The most specific words that a remark about the moment holds. More, and it tells something too.
_FEW = 3
_LONGEST_STUB = 7
_ANCHORS = frozenset({"group", "time", "deadline", "remember", "vital", "trait", "preference"})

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
# A request's subject starts here: "find out why it never fires", "draft a post: we never sleep".
_ERRAND_SUBJECT = re.compile(
    r"\b(?:why|whether|which|saying|warum|ob|por qué|pourquoi|почему)\b"
    r"|\ban? (?:\w+ ){0,2}\w+:|\b(?:an?|the) (?:\w+ ){1,3}that\b",
    re.IGNORECASE,
)
_OF_ONESELF = word_set("i i'm i've it's my me")
_POINTING = word_set("this that these those it them")
_THIS_CASE = _POINTING | word_set("the anything any")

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
    """Whether "always" comes only after the point at which a request starts to describe."""
    subject = _ERRAND_SUBJECT.search(reading.text)
    if not subject or re.search(r"[,;] (?:and |but )?(?:always|never) \w+ \w", reading.text):
        return False
    return "always" not in read(reading.text[: subject.start()]).cues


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
