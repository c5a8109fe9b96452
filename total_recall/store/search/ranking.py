"""Turns matches into an order, using what memory knows: who spoke, when, and what came next."""

import sqlite3
from collections.abc import Iterable
from typing import NamedTuple

from total_recall.core.origin import PASTE_NAME, Origin
from total_recall.store.document import USUAL_IMPORTANCE, Kind
from total_recall.store.search.conditions import Condition, among
from total_recall.store.search.index import turn_beside
from total_recall.store.search.matching import Scores, best, scaled, summed
from total_recall.store.search.question import Period, Question

# An answer rarely repeats the question's words, so a match lends a share to the turns near it.
_LENT = {1: 0.7, 2: 0.3, -1: 0.5}
# In words. A longer turn speaks for itself, and borrows less.
_SHORT = 50
_LATEST_OF_A_PERIOD = 200

# The user's rule or preference, or a message in which the observer found one.
_STATES_A_RULE = """origin = 'user' AND (type IN ('rule', 'preference') OR EXISTS (
    SELECT 1 FROM links WHERE relation = 'rule from' AND target = documents.id
))"""
_IS_FIRST_TURN = Condition(f"kind = 'message' AND {turn_beside(-1)} IS NULL")

_DAY = 86_400
_MATCHES_BY_WORDS = 200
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


class Candidate(NamedTuple):
    number: int
    kind: Kind
    time: int | None
    origin: Origin
    importance: float
    status: str
    voice: str
    names_a_time: bool
    # A message's session. Anything else stands alone.
    conversation: str | int
    shortness: float
    states_a_rule: bool
    is_pasted: bool


_WORKED_OUT = {
    "conversation": "CASE kind WHEN 'message' THEN session ELSE number END",
    "shortness": f"min(1, {_SHORT}.0 / (words + 1))",
    "states_a_rule": _STATES_A_RULE,
    "is_pasted": f"speaker = '{PASTE_NAME}'",
}
_COLUMNS = ", ".join(_WORKED_OUT.get(field, field) for field in Candidate._fields)


class Candidates:
    """Everything is by its number in the index."""

    def __init__(self, db: sqlite3.Connection, question: Question, allowed: Condition) -> None:
        self._db = db
        self._lends = not question.is_lookup
        self._allowed = allowed
        self.found: dict[int, Candidate] = {}
        self.matches: set[int] = set()
        # For each match: the turns near it, with the share of its score that each borrows.
        self.loans: dict[int, list[tuple[int, float]]] = {}
        self.opens_session: set[int] = set()
        # So that "what did we do yesterday?" finds something, though no word of it matches.
        self._add(number for period in question.periods for number in self._latest_in(period))

    def add_matches(self, numbers: Iterable[int]) -> None:
        new = set(numbers) - self.matches
        self.matches |= new
        near = self._turns_near(new) if self._lends else {}
        follow_a_turn = {
            turn if steps > 0 else match
            for match, turns in near.items()
            for turn, steps in zip(turns, _LENT, strict=True)
            if turn
        }
        self._add(new.union(*near.values()), follow_a_turn)
        for match, turns in near.items():
            # Before a paste stand only the words that hand it over.
            is_pasted = match in self.found and self.found[match].is_pasted
            self.loans[match] = [
                (turn, share * self.found[turn].shortness)
                for turn, (steps, share) in zip(turns, _LENT.items(), strict=True)
                if turn in self.found and (steps > 0 or not is_pasted)
            ]

    def _add(self, numbers: Iterable[int], follow_a_turn: Iterable[int] = ()) -> None:
        new = {number for number in numbers if number not in self.found}
        chosen = among("number", new) & self._allowed
        query = f"SELECT {_COLUMNS} FROM documents WHERE {chosen.sql}"
        for row in self._db.execute(query, chosen.values):
            self.found[row[0]] = Candidate._make(row)
        chosen = among("number", new.difference(follow_a_turn)) & _IS_FIRST_TURN
        rows = self._db.execute(f"SELECT number FROM documents WHERE {chosen.sql}", chosen.values)
        self.opens_session.update(number for (number,) in rows)

    def _turns_near(self, numbers: Iterable[int]) -> dict[int, list[int]]:
        """In the order of `_LENT`, with 0 where there is no such turn."""
        chosen = among("number", numbers)
        columns = ", ".join(f"coalesce({turn_beside(steps)}, 0)" for steps in _LENT)
        query = f"SELECT number, {columns} FROM documents WHERE {chosen.sql} AND kind = 'message'"
        return {number: turns for number, *turns in self._db.execute(query, chosen.values)}

    def _latest_in(self, period: Period) -> list[int]:
        within = Condition("time >= ? AND time < ?", period) & self._allowed
        query = f"SELECT number FROM documents WHERE {within.sql} ORDER BY time DESC LIMIT ?"
        rows = self._db.execute(query, [*within.values, _LATEST_OF_A_PERIOD])
        return [number for (number,) in rows]


class Ranking:
    """It starts from the words alone, while another thread still compares meanings."""

    def __init__(
        self, db: sqlite3.Connection, question: Question, allowed: Condition, by_term: list[Scores]
    ) -> None:
        self._question = question
        self._by_term, self._by_words = by_term, summed(by_term)
        self._candidates = Candidates(db, question, allowed)
        self._candidates.add_matches(best(self._by_words, _MATCHES_BY_WORDS))

    def scores(self, by_meaning: Scores, unembedded: Iterable[int], now: float) -> Scores:
        """For each document that matches, stands near a match or lies in a named period."""
        candidates = self._candidates
        candidates.add_matches(by_meaning)
        match = scaled(summed(_with_loans(term, candidates) for term in self._by_term))
        meaning = _with_loans(scaled(by_meaning), candidates)
        # What has no vector yet is usually the newest. Its words stand in for its meaning.
        meaning |= {number: match[number] for number in unembedded if number in match}
        match = _with_sessions(scaled(summed([match, meaning])), candidates.found)
        scores = {
            number: _weighed(match[number], candidate, self._question, now)
            for number, candidate in candidates.found.items()
        }
        for number in candidates.opens_session & scores.keys():
            scores[number] *= _OPENS_SESSION
        return self._with_bystanders_behind(scores)

    def _with_bystanders_behind(self, scores: Scores) -> Scores:
        """A turn that only stands near a match never comes first, unless it was asked about."""
        candidates, question = self._candidates, self._question
        ceiling = _JUST_BEHIND * max((scores.get(n, 0) for n in candidates.matches), default=0)
        return scores | {
            number: ceiling
            for number, score in scores.items()
            if score > ceiling
            and not (number in candidates.matches or number in self._by_words)
            and not (question.periods or candidates.found[number].voice in question.speakers)
        }


def _with_loans(scores: Scores, candidates: Candidates) -> Scores:
    lent = {number: scores[number] for number in scores.keys() & candidates.found.keys()}
    for match in scores.keys() & candidates.loans.keys():
        for number, share in candidates.loans[match]:
            if (loan := scores[match] * share) > lent.get(number, 0):
                lent[number] = loan
    return lent


def _with_sessions(match: Scores, found: dict[int, Candidate]) -> Scores:
    """Each candidate gains from the best match in its session."""
    rising = sorted(match, key=match.__getitem__)
    peaks = {found[number].conversation: match[number] for number in rising}
    return {
        number: match.get(number, 0) + _SESSION_SHARE * peaks.get(candidate.conversation, 0)
        for number, candidate in found.items()
    }


def _weighed(match: float, candidate: Candidate, question: Question, now: float) -> float:
    timeliness = _timeliness(candidate.time, question)
    score = (match + _IN_PERIOD * (timeliness > 1)) * timeliness * _standing(candidate, now)
    if candidate.voice in question.speakers:
        score *= _NAMED_SPEAKER
    # A paste gives no orders, but the user chose it, so it bears on their work as their words do.
    origin = "user" if candidate.is_pasted else candidate.origin
    if not question.is_about_agent or origin == "external":
        score *= _TRUST[origin] * (_RULE if candidate.states_a_rule else 1)
    return score


def _standing(candidate: Candidate, now: float) -> float:
    """What a document is worth whatever the question."""
    factor = _KIND.get(candidate.kind, 1.0)
    factor *= 1 + _PER_IMPORTANCE * (candidate.importance - USUAL_IMPORTANCE)
    if candidate.names_a_time:
        factor *= 1 + _NAMES_A_TIME * candidate.shortness
    if candidate.time is not None:
        factor *= 1 + _FRESH * 0.5 ** (max(now - candidate.time, 0) / _FRESH_HALF_LIFE)
    return factor if candidate.status == "active" else factor * _NOT_ACTIVE


def _timeliness(time: int | None, question: Question) -> float:
    if time is None or not question.periods:
        return 1
    return max(
        _PERIOD if start <= time < end else _TOLD_LATER if end <= time < end + 7 * _DAY else 1
        for start, end in question.periods
    )
