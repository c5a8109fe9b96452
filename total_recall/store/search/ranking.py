"""Turns matches into an order, using what memory knows: who spoke, when, and what came next."""

import sqlite3
from collections.abc import Iterable

from total_recall.store.document import USUAL_IMPORTANCE, Kind
from total_recall.store.search.candidates import Candidate, Candidates
from total_recall.store.search.conditions import Condition
from total_recall.store.search.matching import Scores, best, scaled, summed
from total_recall.store.search.question import Question

_DAY = 86_400
_MATCHES_BY_WORDS = 1000
_JUST_BEHIND = 0.99

# Added to a match, which is 1 at best.
_SESSION_SHARE = 0.2
_EXCHANGE_SHARE = 0.2
_IN_PERIOD = 0.2

# Factors.
_NAMED_SPEAKER = 2
_PERIOD = 3
_TOLD_LATER = 2.5  # what happened on a day is often told in the week after
_OPENS_SESSION = 1.25  # in a chat, where people begin with their news
_NAMES_A_TIME = 0.25
_ASKED_ROLE = 1.5
_OUTSIDE = 0.8
_ONLY_LOOKED = 0.5
_ASKED_ACT = 1.3
# BM25 favours short texts, and a short remark in the midst of work only says what comes next.
_FULL_LENGTH, _LENGTH_POWER = 300, 0.4
_KIND: dict[Kind, float] = {"node": 1.6, "daily-note": 1.6, "observation": 0.9, "insight": 1.25}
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
        self.candidates = Candidates(db, question, allowed)
        self.candidates.add_matches(best(self._by_words, _MATCHES_BY_WORDS))

    def scores(self, by_meaning: Scores, unembedded: Iterable[int], now: float) -> Scores:
        """For each document that matches, stands near a match or lies in a named period."""
        candidates = self.candidates
        candidates.add_matches(best(by_meaning, len(by_meaning)))
        match = scaled(summed(_with_loans(term, candidates) for term in self._by_term))
        meaning = _with_loans(scaled(by_meaning), candidates)
        # What has no vector yet is usually the newest. Its words stand in for its meaning.
        meaning |= {number: match[number] for number in unembedded if number in match}
        match = _with_sessions(scaled(summed([match, meaning])), candidates.found)
        scores = {
            number: _weighed(match[number], candidate, self._question, now)
            for number, candidate in candidates.found.items()
        }
        for passage, candidate in candidates.found.items():
            if candidate.voice and candidate.number in candidates.opens_session:
                scores[passage] *= _OPENS_SESSION
        return self._with_bystanders_behind(scores)

    def _with_bystanders_behind(self, scores: Scores) -> Scores:
        """A turn that only stands near a match never comes first, unless it was asked about."""
        candidates, question = self.candidates, self._question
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
    """Each candidate gains from the best match in its session, and in its exchange."""
    rising = sorted(match, key=match.__getitem__)
    sessions = {found[number].conversation: match[number] for number in rising}
    exchanges = {found[number].exchange: match[number] for number in rising}
    return {
        number: match.get(number, 0)
        + _SESSION_SHARE * sessions.get(candidate.conversation, 0)
        + _EXCHANGE_SHARE * exchanges.get(candidate.exchange, 0)
        for number, candidate in found.items()
    }


def _weighed(match: float, candidate: Candidate, question: Question, now: float) -> float:
    timeliness = _timeliness(candidate.time, question)
    score = (match + _IN_PERIOD * (timeliness > 1)) * timeliness * _standing(candidate, now)
    if candidate.voice in question.speakers:
        score *= _NAMED_SPEAKER
    # A paste gives no orders, but the user chose it, so it bears on their work as their words do.
    origin = "user" if candidate.is_pasted else candidate.origin
    if question.role and origin == ("user" if question.role == "user" else "agent"):
        score *= _ASKED_ROLE
    if candidate.act == "task" or (candidate.is_aside and not candidate.voice):
        score *= min(1, candidate.length / _FULL_LENGTH) ** _LENGTH_POWER
    if candidate.act in question.acts:
        score *= _ASKED_ACT
    if candidate.act == "command" and not candidate.has_vector:
        score *= _ONLY_LOOKED
    return score * _OUTSIDE if origin == "external" else score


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
