"""Turns matches into an order, using what memory knows: who spoke, when, and what came next."""

import heapq
import sqlite3
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from total_recall.search.database import Condition, among
from total_recall.search.document import USUAL_IMPORTANCE, Kind
from total_recall.search.lookup import turn_beside
from total_recall.search.matching import Scores, summed
from total_recall.search.question import Question
from total_recall.sessions.origin import Origin

_DAY = 86_400
_SEEDS = 200

# An answer rarely repeats the question's words, so a match lends a share to the turns near it.
_LENT = {1: 0.7, 2: 0.3, -1: 0.5}
# In words. A longer turn speaks for itself, and borrows less.
_SHORT = 50
_JUST_BEHIND = 0.99

# Added to a match, which is 1 at best.
_SESSION_SHARE = 0.3
_IN_PERIOD = 0.2

# Factors.
_NAMED_SPEAKER = 2
_PERIOD = 3
_TOLD_LATER = 2.5  # what happened on a day is often told in the week after
_RULE = 1.5
_OPENS_SESSION = 1.25
_NAMES_A_TIME = 0.25
_TRUST: dict[Origin, float] = {"user": 2, "agent": 1, "external": 0.8}
_KIND: dict[Kind, float] = {"node": 1.6, "daily-note": 1.6, "observation": 1.25, "insight": 1.25}
_NOT_ACTIVE = 0.6
_PER_IMPORTANCE = 0.04
_FRESH = 0.05
_FRESH_HALF_LIFE = 30 * _DAY

# The user's rule or preference, or a message in which the observer found one.
_STATES_A_RULE = """origin = 'user' AND (type IN ('rule', 'preference') OR EXISTS (
    SELECT 1 FROM links CROSS JOIN documents AS note ON note.number = links.number
    WHERE relation = 'cites' AND target = documents.id AND note.type IN ('rule', 'preference')
))"""


class Candidate(NamedTuple):
    number: int
    kind: Kind
    session: str
    time: int | None
    origin: Origin
    importance: float
    status: str
    voice: str
    words: int
    names_a_time: bool
    previous: int | None
    states_a_rule: bool

    @property
    def shortness(self) -> float:
        return min(1, _SHORT / (self.words + 1))

    @property
    def conversation(self) -> object:
        return self.session if self.kind == "message" else self.number


Candidates = dict[int, Candidate]
# For each match: the turns near it, with the share that it lends them.
Lenders = dict[int, list[tuple[int, float]]]


def rank(
    db: sqlite3.Connection,
    question: Question,
    allowed: Condition,
    by_term: list[Scores],
    by_meaning: Scores,
    unembedded: Iterable[int],
    now: float,
) -> Scores:
    """A score for each document that matches, stands near a match or lies in a named period."""
    by_words = summed(by_term)
    seeds = {*best(by_words, _SEEDS), *by_meaning}
    lenders = {} if question.is_lookup else _lenders(db, seeds)
    near = {number for loans in lenders.values() for number, _ in loans}
    numbers = {*seeds, *near, *_in_periods(db, question, allowed)}
    candidates = _candidates(db, among("number", numbers) & allowed)
    match = _scaled(summed(_with_loans(term, candidates, lenders) for term in by_term))
    meaning = _with_loans(_scaled(by_meaning), candidates, lenders)
    # What has no vector yet is usually the newest. Its words stand in for its meaning.
    meaning |= {number: match[number] for number in unembedded if number in match}
    match = _scaled(summed([match, meaning]))
    scores = {
        number: _weighed(score, candidates[number], question, now)
        for number, score in _with_sessions(match, candidates).items()
    }
    # A turn that only stands near a match never comes first, unless its speaker was asked about.
    ceiling = _JUST_BEHIND * max((scores.get(seed, 0) for seed in seeds), default=0)
    for number in (near & scores.keys()) - seeds:
        is_asked_for = candidates[number].voice in question.speakers or question.periods
        if number not in by_words and not is_asked_for:
            scores[number] = min(scores[number], ceiling)
    return scores


def best(scores: Scores, count: int) -> list[int]:
    """Of two equals, the one indexed later comes first."""
    return [
        number for _, number in heapq.nlargest(count, zip(scores.values(), scores, strict=True))
    ]


def _with_loans(scores: Scores, candidates: Candidates, lenders: Lenders) -> Scores:
    lent = {number: scores[number] for number in scores.keys() & candidates.keys()}
    for seed in scores.keys() & lenders.keys():
        for number, share in lenders[seed]:
            if number in candidates:
                loan = scores[seed] * share * candidates[number].shortness
                lent[number] = max(lent.get(number, 0), loan)
    return lent


def _with_sessions(match: Scores, candidates: Candidates) -> Scores:
    """Each candidate gains from the best match in its session."""
    peaks: dict[object, float] = defaultdict(float)
    for number, score in match.items():
        session = candidates[number].conversation
        peaks[session] = max(peaks[session], score)
    return {
        number: match.get(number, 0) + _SESSION_SHARE * peaks[candidate.conversation]
        for number, candidate in candidates.items()
    }


def _weighed(match: float, candidate: Candidate, question: Question, now: float) -> float:
    timeliness = _timeliness(candidate.time, question)
    score = (match + _IN_PERIOD * (timeliness > 1)) * timeliness * _standing(candidate, now)
    if candidate.voice in question.speakers:
        score *= _NAMED_SPEAKER
    if not question.is_about_agent or candidate.origin == "external":
        score *= _TRUST[candidate.origin] * (_RULE if candidate.states_a_rule else 1)
    return score


def _standing(candidate: Candidate, now: float) -> float:
    """What a document is worth whatever the question."""
    factor = _KIND.get(candidate.kind, 1.0)
    factor *= 1 + _PER_IMPORTANCE * (candidate.importance - USUAL_IMPORTANCE)
    factor *= 1 + _NAMES_A_TIME * candidate.names_a_time * candidate.shortness
    if candidate.time is not None:
        factor *= 1 + _FRESH * 0.5 ** (max(now - candidate.time, 0) / _FRESH_HALF_LIFE)
    if candidate.kind == "message" and candidate.previous is None:
        factor *= _OPENS_SESSION
    return factor if candidate.status == "active" else factor * _NOT_ACTIVE


def _timeliness(time: int | None, question: Question) -> float:
    if time is None or not question.periods:
        return 1
    return max(
        _PERIOD if start <= time < end else _TOLD_LATER if end <= time < end + 7 * _DAY else 1
        for start, end in question.periods
    )


def _lenders(db: sqlite3.Connection, seeds: Iterable[int]) -> Lenders:
    chosen = among("number", seeds)
    columns = ", ".join(map(turn_beside, _LENT))
    lenders = defaultdict(list)
    query = f"SELECT number, {columns} FROM documents WHERE {chosen.sql}"
    for seed, *turns in db.execute(query, chosen.values):
        for turn, share in zip(turns, _LENT.values(), strict=True):
            if turn is not None:
                lenders[seed].append((turn, share))
    return lenders


def _in_periods(db: sqlite3.Connection, question: Question, allowed: Condition) -> list[int]:
    """So that "what did we do yesterday?" finds something, though no word of it matches."""
    numbers: list[int] = []
    for start, end in question.periods:
        within = Condition("time >= ? AND time < ?", [start, end]) & allowed
        query = f"SELECT number FROM documents WHERE {within.sql} ORDER BY time DESC LIMIT {_SEEDS}"
        numbers += [number for (number,) in db.execute(query, within.values)]
    return numbers


def _candidates(db: sqlite3.Connection, condition: Condition) -> Candidates:
    columns = ", ".join([*Candidate._fields[:-2], turn_beside(-1), _STATES_A_RULE])
    rows = db.execute(f"SELECT {columns} FROM documents WHERE {condition.sql}", condition.values)
    return {row[0]: Candidate._make(row) for row in rows}


def _scaled(scores: Scores) -> Scores:
    top = max(scores.values(), default=0) or 1
    return {number: score / top for number, score in scores.items()}
