"""Chooses the sentences of a conversation that become notes, and trims them to stand alone."""

import re
from collections.abc import Iterator, Sequence
from datetime import date, tzinfo
from typing import NamedTuple

from total_recall.core import limits
from total_recall.core.text.dates import Prefer, find_periods
from total_recall.core.text.keywords import INTERJECTIONS
from total_recall.core.text.words import word_set, words
from total_recall.memory.engine.reading import (
    Reading,
    command_verb,
    find_cues,
    is_plainly_specific,
    is_question,
    prose_sentences,
    read,
)
from total_recall.memory.engine.verdicts import (
    TRAIT,
    Heard,
    Situation,
    Verdict,
    heard_from,
    is_briefing,
    is_sober,
    judge_assistant,
    judge_person,
    unquoted,
)
from total_recall.store.messages import Message
from total_recall.store.notes.note import ORDERS, Draft

_YES = word_set("""
    yes yeah yep yup ok okay sure agreed agree lgtm good do go
    ja genau einverstanden mach sí si vale dale hazlo oui d'accord vas sim да давай ок хорошо
    好 好的 可以 はい
""")
# A reply with any other word may be saying yes to something else, or on a condition.
_ASSENT = _YES | word_set("""
    please thanks great perfect that that's it this ahead with for let's lets sounds idea plan
    fine then so das es bitte gerne eso por favor adelante y fais ça le так сделай делай пожалуйста
""")
_LONGEST_REPLY = 80

# This many sentences cut from one pattern are filler or a listing, and one stands for all.
_SERIES = 4
_ALIKE = 0.6
_MOST_COMPARED = 40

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

_SENTENCES_PER_NOTE = 4
_SHORT_REPORT = 5
# Each of these may be superseded or made permanent alone, so it shares its note with nothing.
_STANDS_ALONE = frozenset({"rule", "decision", "goal"})
_REFERS_BACK = word_set("it it's its he she they they're that that's this his her their")
_ABOUT_ONESELF = frozenset({"vital", "biography", "trait", "preference"})
# Told in the past tense, about a day to come: "we moved the demo to Friday".
_PUT_OFF = re.compile(r" (?:to|for|till) (?:\w+day\b|[A-Z]\w+ \d|\d\d? [A-Z])")
_NOTHING_HEARD = Heard()
# `judge_assistant` and `recommendation_in` pass over whatever has none of these cues.
_TELLING_IN_A_REPLY = frozenset({"finding", "outcome", "recommending"})


def recommendation_in(statements: list[Reading]) -> str:
    """What an assistant's turn recommends. A yes to several could mean any of them."""
    found = [one for one in statements if "recommending" in one.cues and len(one.specifics) > 1]
    return found[0].text if len(found) == 1 and not found[0].text.endswith(":") else ""


def is_assent(reply: str) -> bool:
    if len(reply) > _LONGEST_REPLY or "?" in reply:
        return False
    tokens = words(reply)
    return _ASSENT.issuperset(tokens) and not _YES.isdisjoint(tokens)


class Kept(NamedTuple):
    place: int
    reading: Reading
    verdict: Verdict
    personal: bool


def thin(kept: list[Kept], limit: int) -> list[Kept]:
    """At most `limit` statements, in their order."""
    if len(kept) < 2:
        return kept
    distinct = list({item.reading.text: item for item in kept}.values())
    varied = _without_series(distinct) if len(distinct) >= _SERIES else distinct
    end = kept[-1].place

    def priority(item: Kept) -> tuple[bool, float, int]:
        # People put the point at the start or the end, and a correction last.
        corrects = "correction" in item.reading.cues and item.place == end
        return corrects, item.verdict.importance, -min(item.place, end - item.place)

    return sorted(sorted(varied, key=priority, reverse=True)[:limit], key=lambda item: item.place)


def _without_series(kept: list[Kept]) -> list[Kept]:
    patterns: list[tuple[set[str], list[Kept]]] = []
    for item in kept:
        words = {word for word in item.reading.tokens if not word.isdigit()}
        for pattern, members in patterns[-_MOST_COMPARED:]:
            if len(words & pattern) >= _ALIKE * len(words | pattern):
                members.append(item)
                break
        else:
            patterns.append((words, [item]))
    return [
        item
        for _, members in patterns
        for item in members
        if len(members) < _SERIES or item is members[0] or _must_stay(item)
    ]


def _must_stay(item: Kept) -> bool:
    return item.verdict.type == "rule" or "correction" in item.reading.cues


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


class _Turn(NamedTuple):
    speaker: str
    heard: Heard
    message_id: str
    recommendation: str


def select(messages: Sequence[Message], user_name: str, zone: tzinfo) -> list[Draft]:
    """Drafts for the sentences worth keeping. Only the previous turn bears on a message."""
    drafts = []
    last_turns: dict[tuple[str, str], _Turn] = {}
    for message in (message for message in messages if not message.is_pasted):
        speaker = message.speaker(user_name)
        sentences = prose_sentences(message.text)
        questions = [sentence for sentence in sentences if sentence.endswith(("?", "？"))]
        statements = _statements(message, sentences)
        previous = last_turns.get((message.host, message.session))
        heard = previous.heard if previous and previous.speaker != speaker else _NOTHING_HEARD
        sober = is_sober(message.text, statements, bool(message.project))
        situation = Situation(
            sober, not heard.from_person and is_briefing(statements), bool(questions), heard
        )
        for group in _grouped(_kept(message, statements, situation), sober):
            drafts.append(_draft(message, speaker, group, zone))
        if previous and _accepts(message, previous):
            text = f'{speaker}: accepted "{previous.recommendation}"'
            drafts.append(Draft(text, "decision", 6.0, (previous.message_id, message.id)))
        is_person = message.role == "user"
        last_turns[message.host, message.session] = _Turn(
            speaker,
            heard_from(statements, questions, is_person),
            message.id,
            "" if is_person else recommendation_in(statements),
        )
    return drafts


def _statements(message: Message, sentences: list[str]) -> list[Reading]:
    if message.role != "user":  # most replies hold nothing to keep, and need no close reading
        prose = " ".join(sentences)
        if _TELLING_IN_A_REPLY.isdisjoint(find_cues(prose, words(prose))):
            return []
    return [found for found in map(statement_in, sentences) if found and found.tokens]


def _accepts(message: Message, previous: _Turn) -> bool:
    is_user = message.role == "user" and message.origin == "user"
    return bool(previous.recommendation) and is_user and is_assent(message.text)


def _kept(message: Message, statements: list[Reading], situation: Situation) -> list[Kept]:
    kept = []
    told = 0
    for place, reading in enumerate(statements):
        if message.role == "user":
            verdict = judge_person(reading, told, situation)
        else:
            verdict = judge_assistant(reading, place < _SHORT_REPORT)
        told += bool(reading.specifics)
        if not verdict:
            continue
        if verdict.type in ORDERS and message.origin != "user":
            verdict = Verdict("fact", 5)
        kept.append(Kept(place, reading, verdict, _is_personal(message, reading)))
    return thin(
        kept,
        limits.SENTENCES_OF_A_PERSON if message.role == "user" else limits.SENTENCES_OF_AN_AGENT,
    )


def _is_personal(message: Message, reading: Reading) -> bool:
    cues = unquoted(reading).cues
    if message.role != "user" or message.origin != "user" or "self" not in cues:
        return False
    if "work" in cues or "in_progress" in cues:
        return False
    # Inside a project, "I" is mostly about the work, and a global note would leak into others.
    return not message.project or not cues.isdisjoint(_ABOUT_ONESELF)


def _grouped(kept: list[Kept], sober: bool) -> Iterator[list[Kept]]:
    group: list[Kept] = []
    for item in kept:
        if group and (len(group) == _SENTENCES_PER_NOTE or not _belongs(group[-1], item, sober)):
            yield group
            group = []
        group.append(item)
    if group:
        yield group


def _belongs(before: Kept, item: Kept, sober: bool) -> bool:
    if before.verdict.type in _STANDS_ALONE or item.verdict.type in _STANDS_ALONE:
        return False
    # A chatty message tells one story; a sober one may list unrelated facts.
    continues = item.reading.tokens[0] in _REFERS_BACK or "correction" in item.reading.cues
    return not sober or (continues and item.place == before.place + 1)


def _draft(message: Message, speaker: str, group: list[Kept], zone: tzinfo) -> Draft:
    lead = max(group, key=lambda item: item.verdict.importance)
    parts = [item.reading.text for item in group]
    closed = [part if part[-1] in '.!…。！"”' else f"{part}." for part in parts[:-1]]
    today = message.timestamp.astimezone(zone).date()
    # A birthday comes round again, so it is about no one day.
    dated = [item for item in group if item.verdict != TRAIT]
    days = [day for item in dated if (day := _day_named(item.reading, today))]
    return Draft(
        text=f"{' '.join(speaker.split())}: {' '.join([*closed, parts[-1]])}",
        type=lead.verdict.type,
        importance=float(lead.verdict.importance),
        sources=(message.id,),
        # The latest day, since a note is protected for as long as its date lies ahead.
        about=max(days, default=None),
        personal=lead.personal,
    )


def _day_named(reading: Reading, today: date) -> date | None:
    cues = reading.cues
    if "recurring" in cues and not reading.exact:
        return None
    looks_back = "past" in cues or reading.opens_in_the_past
    if looks_back and (cues & {"future", "deadline"} or _PUT_OFF.search(reading.text)):
        looks_back = False
    prefer: Prefer = "past" if looks_back else "future"
    periods = find_periods(reading.text, today, prefer)
    # A period that is still open stands for its end, and one that is over for its start.
    days = [p.last if p.last >= today and prefer == "future" else p.first for p in periods]
    return max(days, default=None)
