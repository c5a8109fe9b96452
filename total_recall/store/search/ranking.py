"""Turns matches into an order, using what memory knows: who spoke, when, and what came next."""

import sqlite3
from collections.abc import Iterable

from total_recall.core.origin import Origin
from total_recall.store.document import USUAL_IMPORTANCE, Kind
from total_recall.store.search.candidates import Candidate, Candidates
from total_recall.store.search.database import Condition
from total_recall.store.search.question import Question
from total_recall.store.search.scores import Scores, best, scaled, summed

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
