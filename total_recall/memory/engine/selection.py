"""Turn messages into draft notes, one message at a time."""

import re
from collections.abc import Iterator, Sequence
from datetime import date, tzinfo
from typing import NamedTuple

from total_recall.core import limits
from total_recall.core.text.dates import Prefer, find_periods
from total_recall.core.text.words import word_set, words
from total_recall.memory.engine.acceptance import is_assent, recommendation_in
from total_recall.memory.engine.cues import find_cues
from total_recall.memory.engine.prose import prose_sentences
from total_recall.memory.engine.reading import Reading
from total_recall.memory.engine.situation import (
    Heard,
    Situation,
    heard_from,
    is_briefing,
    is_sober,
)
from total_recall.memory.engine.thinning import Kept, thin
from total_recall.memory.engine.trimming import statement_in
from total_recall.memory.engine.verdicts import (
    TRAIT,
    Verdict,
    judge_assistant,
    judge_person,
    unquoted,
)
from total_recall.store.messages.message import Message
from total_recall.store.notes.note import ORDERS, Draft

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
