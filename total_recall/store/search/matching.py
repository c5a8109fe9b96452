"""Scores documents by the words that they share with a question, one term at a time."""

import json
import math
import sqlite3
from collections.abc import Iterable, Sequence
from itertools import islice, pairwise
from string import ascii_lowercase
from typing import NamedTuple

from total_recall.core import limits
from total_recall.core.text.terms import is_unspaced, query_terms, stems_of
from total_recall.core.workspace.home import Workspace
from total_recall.store.database import RESTRICTED
from total_recall.store.document import Document, Filters
from total_recall.store.search import index
from total_recall.store.search.conditions import Condition, allowed_by, among, holding, select
from total_recall.store.search.question import Question

# By each passage's number in the index.
Scores = dict[int, float]

# These bound the work, whatever the query and however large the index.
_COUNTED_WORDS = 256
# For so many of the postings, the length of the text and the repeats of the term count too.
_WEIGHED_POSTINGS = 3_000
# Up to here, walking all of a term's documents is quicker than having FTS5 narrow them.
_WALKED = 20_000

_PHRASE_WEIGHT = 0.5
_NAME_WEIGHT = 0.25

# Reading a row costs more than finding it, so only those are read that may be barred.
_PASSAGES = "CROSS JOIN passages ON passage = terms.rowid"
_ALL_ROWS = f"{_PASSAGES} CROSS JOIN documents USING (number)"
_RESTRICTED_ROWS = f"""{_PASSAGES} LEFT JOIN documents INDEXED BY restricted
    ON documents.number = passages.number AND {RESTRICTED}"""

# A word that no text holds is taken for a slip of the finger, if it is this long.
_CORRECTED_FROM = 5
_MOST_CORRECTED = 3

_FOR_EACH_TEXT = 20


def summed(parts: Iterable[Scores]) -> Scores:
    totals: Scores = {}
    for scores in parts:
        shared = {
            number: totals[number] + scores[number] for number in totals.keys() & scores.keys()
        }
        totals |= scores
        totals |= shared
    return totals


def scaled(scores: Scores) -> Scores:
    """So that the best is 1."""
    top = max(scores.values(), default=0) or 1
    return {number: score / top for number, score in scores.items()}


def best(scores: Scores, count: int) -> list[int]:
    """Of two equals, the one indexed later comes first."""
    return sorted(sorted(scores, reverse=True), key=scores.__getitem__, reverse=True)[:count]


class Matches(NamedTuple):
    by_term: list[Scores]
    # For each of the question's words: its share of their rarity, and the documents that hold it.
    words: list[tuple[float, Scores]]

    def coverage(self) -> float:
        """The largest share of the question that one document holds."""
        covered = summed(dict.fromkeys(holders, share) for share, holders in self.words)
        return max(covered.values(), default=0)


class _Term(NamedTuple):
    holders: int  # how many documents hold it
    expression: str
    weight: float


class Matcher:
    def __init__(self, db: sqlite3.Connection, allowed: Condition, *, whole: bool = False) -> None:
        """`whole` is for a database whose terms are of its documents, and not of passages."""
        self._db = db
        self._allowed = allowed
        rows = _RESTRICTED_ROWS if allowed.bars_only_restricted else _ALL_ROWS
        rows = "CROSS JOIN documents ON number = terms.rowid" if whole else rows
        self._allowed_matches = (
            f"terms {rows} WHERE terms MATCH ? AND (documents.number IS NULL OR ({allowed.sql}))"
        )
        self._holders: dict[str, int] = {}
        (self._size,) = db.execute("SELECT count(*) FROM terms_docsize").fetchone()

    def match(self, question: Question) -> Matches:
        present: list[_Term] = []
        absent: list[_Term] = []
        for term in (self._term(word, 1) for word in dict.fromkeys(question.terms)):
            (present if term.holders else absent).append(term)
            if len(present) == _COUNTED_WORDS:
                break
        words = sorted(present)[: limits.QUERY_WORDS]
        scores = self._score(sorted({*words, *self._extras(question, words)}))
        whole = sum(map(self._rarity, (words + absent)[: limits.QUERY_WORDS]))
        shares = [(self._rarity(word) / whole, scores[word]) for word in words]
        return Matches(list(scores.values()), shares)

    def corrections(self, question: Question) -> dict[str, str]:
        """For a word that is nowhere: the commonest that is one letter off, if any."""
        words = (word for word in question.terms if word.isalpha() and word.isascii())
        absent = (
            word
            for word in words
            if len(word) >= _CORRECTED_FROM and not self._term(word, 1).holders
        )
        corrected = {}
        for word in islice(absent, _MOST_CORRECTED):
            near = _one_letter_off(word[: 8 * _CORRECTED_FROM])
            by_stem = dict(zip(stems_of(near), near, strict=True))
            known = among("term", by_stem)
            query = f"SELECT term FROM vocabulary WHERE {known.sql} ORDER BY doc DESC LIMIT 1"
            for (stem,) in self._db.execute(query, known.values).fetchall():
                if self._allowed_holding(self._term(by_stem[stem], 1)):
                    corrected[word] = by_stem[stem]
        return corrected

    def _extras(self, question: Question, words: list[_Term]) -> list[_Term]:
        """Words that stand side by side, and the speakers' names."""
        kept = {word.expression for word in words}
        pairs = [
            f"{first} {second}"
            for first, second in pairwise(question.terms)
            if _expression(first) in kept and _expression(second) in kept
        ]
        phrases = [*dict.fromkeys([*question.identifiers, *pairs])][: limits.QUERY_WORDS]
        names = {term for name in question.speakers for term in query_terms(name)}
        extras = [self._term(phrase, _PHRASE_WEIGHT) for phrase in phrases]
        extras += [self._term(name, _NAME_WEIGHT) for name in names - set(question.terms)]
        return [term for term in extras if term.holders]

    def _score(self, terms: list[_Term]) -> dict[_Term, Scores]:
        """Rarest first. A commoner term is worth less, and gets less work."""
        scores: dict[_Term, Scores] = {}
        found: set[int] = set()
        postings = 0
        for term in terms:
            postings += term.holders
            if postings <= _WEIGHED_POSTINGS or len(found) < limits.QUERY_WORDS:
                scores[term] = self._bm25(term)
            elif postings <= limits.POSTINGS:
                scores[term] = dict.fromkeys(self._allowed_holding(term), self._worth(term))
            else:
                break
            found.update(scores[term])
        # The rest only add to what the rarer ones found.
        rarer, marks = list(scores), _marked(found)
        for term in terms[len(rarer) :]:
            scores[term] = dict.fromkeys(self._holding(term, rarer, marks), self._worth(term))
        return scores

    def _bm25(self, term: _Term) -> Scores:
        # FTS5 rates a word in half the documents at nothing, which ruins a small memory.
        its_rarity = max(1e-6, math.log(self._odds(term.holders)))
        factor = self._worth(term) / its_rarity
        # Reading backwards is slower, so it is done only where the oldest must be left out.
        newest = (
            f"ORDER BY terms.rowid DESC LIMIT {limits.POSTINGS}"
            if term.holders > limits.POSTINGS
            else ""
        )
        query = f"SELECT terms.rowid, -bm25(terms) * ? FROM {self._allowed_matches} {newest}"
        return dict(self._db.execute(query, [factor, term.expression, *self._allowed.values]))

    def _allowed_holding(self, term: _Term) -> list[int]:
        return self._numbers(self._allowed_matches, term.expression, *self._allowed.values)

    def _holding(self, term: _Term, rarer: list[_Term], marks: bytearray) -> list[int]:
        """The marked documents with this term. Each marked one has a rarer term."""
        expression = term.expression
        if term.holders > _WALKED:
            expression += f" AND ({' OR '.join(other.expression for other in rarer)})"
        matches = "terms WHERE terms MATCH ? AND substr(?, rowid, 1) = x'01'"
        return self._numbers(matches, expression, marks)

    def _numbers(self, matches: str, *values: object) -> list[int]:
        query = f"SELECT json_group_array(terms.rowid) FROM {matches}"
        numbers: list[int] = json.loads(self._db.execute(query, values).fetchone()[0])
        return numbers

    def _term(self, words: str, weight: float) -> _Term:
        expression = _expression(words)
        if expression not in self._holders:
            query = "SELECT count(*) FROM terms WHERE terms MATCH ?"
            (self._holders[expression],) = self._db.execute(query, [expression]).fetchone()
        return _Term(self._holders[expression], expression, weight)

    def _worth(self, term: _Term) -> float:
        return term.weight * self._rarity(term)

    def _rarity(self, term: _Term) -> float:
        return math.log(1 + self._odds(max(term.holders, 1)))

    def _odds(self, count: int) -> float:
        return (max(self._size - count, 0) + 0.5) / (count + 0.5)


def _marked(numbers: set[int]) -> bytearray:
    """A byte for each document, counted from 1. SQLite looks there faster than in any list."""
    marks = bytearray(max(numbers, default=0))
    for number in numbers:
        marks[number - 1] = 1
    return marks


def _one_letter_off(word: str) -> list[str]:
    """A letter left out, added, swapped or wrong. People get the first one right."""
    cuts = [(word[:at], word[at:]) for at in range(1, len(word))]
    return [
        *(
            head + letter + tail[skip:]
            for head, tail in cuts
            for skip in (1, 0)
            for letter in ascii_lowercase
        ),
        *(head + tail[1:] for head, tail in cuts),
        *(head + tail[1] + tail[0] + tail[2:] for head, tail in cuts[:-1]),
    ]


def _expression(words: str) -> str:
    """Terms hold no quotes, so nothing in a query is an operator."""
    return f'"{words}"*' if len(words) == 1 and is_unspaced(words) else f'"{words}"'


def sharing_words(workspace: Workspace, texts: Sequence[str], filters: Filters) -> list[Document]:
    """The active documents that are most like any of the texts, by their words alone."""
    allowed = allowed_by(filters) & Condition("status = 'active'")

    def find(db: sqlite3.Connection) -> list[Document]:
        matcher, numbers = Matcher(db, allowed), set()
        for text in texts:
            matches = matcher.match(Question(text, query_terms(text)))
            numbers.update(best(summed(matches.by_term), _FOR_EACH_TEXT))
        return list(select(db, holding(numbers)).values())

    return index.read(workspace, find)
