"""Scores documents by the words that they share with a question, one term at a time."""

import json
import math
import sqlite3
from itertools import pairwise
from typing import NamedTuple

from total_recall.search.database import Condition
from total_recall.search.question import Question
from total_recall.search.scores import Scores, summed
from total_recall.search.terms import is_unspaced, query_terms

# These bound the work, whatever the query and however large the index.
_COUNTED_WORDS = 256
_RAREST_WORDS = 16
_POSTINGS = 5_000
# Up to here, listing all of a term's documents is quicker than having SQLite narrow them.
_LISTED = 10_000

_PHRASE_WEIGHT = 0.5
_NAME_WEIGHT = 0.25


class Matches(NamedTuple):
    by_term: list[Scores]
    # The largest share of the question, by the rarity of its words, that one document holds.
    coverage: float


class _Term(NamedTuple):
    holders: int  # how many documents hold it
    expression: str
    weight: float


class Matcher:
    def __init__(self, db: sqlite3.Connection, allowed: Condition) -> None:
        self._db = db
        self._allowed = allowed
        self._holders: dict[str, int] = {}
        (self._size,) = db.execute("SELECT count(*) FROM terms_docsize").fetchone()

    def match(self, question: Question) -> Matches:
        present: list[_Term] = []
        absent: list[_Term] = []
        for term in (self._term(word, 1) for word in dict.fromkeys(question.terms)):
            (present if term.holders else absent).append(term)
            if len(present) == _COUNTED_WORDS:
                break
        words = sorted(present)[:_RAREST_WORDS]
        scores = self._score(sorted({*words, *self._extras(question, words)}))
        covered = summed(dict.fromkeys(scores[word], self._rarity(word)) for word in words)
        whole = sum(map(self._rarity, (words + absent)[:_RAREST_WORDS]))
        return Matches(list(scores.values()), max(covered.values(), default=0) / (whole or 1))

    def _extras(self, question: Question, words: list[_Term]) -> list[_Term]:
        """Words that stand side by side, and the speakers' names."""
        kept = {word.expression for word in words}
        pairs = [
            f"{first} {second}"
            for first, second in pairwise(question.terms)
            if _expression(first) in kept and _expression(second) in kept
        ]
        phrases = [*dict.fromkeys([*question.identifiers, *pairs])][:_RAREST_WORDS]
        names = {term for name in question.speakers for term in query_terms(name)}
        extras = [self._term(phrase, _PHRASE_WEIGHT) for phrase in phrases]
        extras += [self._term(name, _NAME_WEIGHT) for name in names - set(question.terms)]
        return [term for term in extras if term.holders]

    def _score(self, terms: list[_Term]) -> dict[_Term, Scores]:
        """Rarest first. Once enough is found, a common term only adds to what rarer ones found."""
        scores: dict[_Term, Scores] = {}
        rarer: list[str] = []
        found: set[int] = set()
        left = _POSTINGS
        for term in terms:
            if term.holders <= left or len(found) < _RAREST_WORDS:
                scores[term] = self._bm25(term)
                found.update(scores[term])
                rarer.append(term.expression)
                left -= term.holders
            else:
                holders = found.intersection(self._holding(term, rarer))
                scores[term] = dict.fromkeys(holders, term.weight * self._rarity(term))
        return scores

    def _holding(self, term: _Term, rarer: list[str]) -> list[int]:
        """The documents with this term, or at least those of them that have a rarer one."""
        expression = term.expression
        if term.holders > _LISTED:
            expression += f" AND ({' OR '.join(rarer)})"
        query = "SELECT json_group_array(rowid) FROM terms WHERE terms MATCH ?"
        numbers: list[int] = json.loads(self._db.execute(query, [expression]).fetchone()[0])
        return numbers

    def _bm25(self, term: _Term) -> Scores:
        # FTS5 rates a word in half the documents at nothing, which ruins a small memory.
        its_rarity = max(1e-6, math.log(self._odds(term.holders)))
        factor = term.weight * self._rarity(term) / its_rarity
        # Reading backwards is slower, so it is done only where the oldest must be left out.
        newest = f"ORDER BY terms.rowid DESC LIMIT {_POSTINGS}" if term.holders > _POSTINGS else ""
        rows = self._db.execute(
            "SELECT number, -bm25(terms) * ? FROM terms CROSS JOIN documents "
            f"ON number = terms.rowid WHERE terms MATCH ? AND ({self._allowed.sql}) {newest}",
            [factor, term.expression, *self._allowed.values],
        )
        return dict(rows)

    def _term(self, words: str, weight: float) -> _Term:
        expression = _expression(words)
        if expression not in self._holders:
            query = "SELECT count(*) FROM terms WHERE terms MATCH ?"
            (self._holders[expression],) = self._db.execute(query, [expression]).fetchone()
        return _Term(self._holders[expression], expression, weight)

    def _rarity(self, term: _Term) -> float:
        return math.log(1 + self._odds(max(term.holders, 1)))

    def _odds(self, count: int) -> float:
        return (max(self._size - count, 0) + 0.5) / (count + 0.5)


def _expression(words: str) -> str:
    """Terms hold no quotes, so nothing in a query is an operator."""
    return f'"{words}"*' if len(words) == 1 and is_unspaced(words) else f'"{words}"'
