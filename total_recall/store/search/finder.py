"""Recall: match words and meaning, rank, and keep as many results as the evidence warrants."""

import sqlite3
from functools import cache, cached_property
from typing import TYPE_CHECKING, NamedTuple

from total_recall.core.workspace.home import Workspace
from total_recall.store.document import Filters, Hit, Mode
from total_recall.store.search import index
from total_recall.store.search.database import Condition, allowed_by, among, select
from total_recall.store.search.kept_open import KeptOpen
from total_recall.store.search.matching import Matcher, Matches
from total_recall.store.search.question import Question, parse_question, require_fitting
from total_recall.store.search.ranking import Ranking
from total_recall.store.search.replacements import Scored, settle
from total_recall.store.search.scores import Scores, best
from total_recall.store.search.snippets import snippet

if TYPE_CHECKING:
    from total_recall.store.search.meaning import Comparison, Meaning
    from total_recall.store.search.reranking import Reranker


# How many results are looked at closely, by the reranker and for replacements.
_POOL = 30
_LEAST_SHARE_OF_BEST = 0.1
_FEW = 3
_FAIR_COVERAGE, _GOOD_COVERAGE = 0.3, 0.5
_FAIR_COSINE, _GOOD_COSINE = 0.3, 0.35


class _Begun(NamedTuple):
    question: Question
    # Of its topic with every text. It runs in another thread.
    comparison: "Comparison | None"


class Finder:
    """Keeps its models loaded from one query to the next. It warns of whatever is missing."""

    def __init__(
        self, workspace: Workspace, mode: Mode = "keyword", *, keeps_index_open: bool = False
    ) -> None:
        self._workspace = workspace
        self._kept = KeptOpen(workspace) if keeps_index_open else None
        self._mode = mode
        self._meaning: Meaning | None = None

    def search(self, query: str, filters: Filters, limit: int = 10) -> list[Hit]:
        require_fitting(query)
        compare = cache(self._compare)  # so that the work finds what the head start began

        def begin(db: sqlite3.Connection) -> _Begun:
            question = parse_question(db, self._workspace, query)
            return _Begun(question, compare(question.topic()) if question.terms else None)

        def work(db: sqlite3.Connection) -> list[Hit]:
            return self._search(db, begin(db), allowed_by(filters), limit)

        return self._kept.read(work, begin) if self._kept else index.read(self._workspace, work)

    def _search(
        self, db: sqlite3.Connection, begun: _Begun, allowed: Condition, limit: int
    ) -> list[Hit]:
        question, reranker = begun.question, self._reranker
        if not question.terms:
            return []
        scores, limit = self._score(db, begun, allowed, limit)
        least = _LEAST_SHARE_OF_BEST * max(scores.values(), default=0)
        scores = {n: scores[n] for n in best(scores, limit and limit + _POOL) if scores[n] > least}
        documents = select(db, among("number", scores))
        if reranker:
            pool = {number: scores[number] for number in best(scores, _POOL)}
            scores |= reranker.rescore(db, question, pool, documents)
        results = [Scored(scores[n], documents[n]) for n in best(scores, len(scores))]
        return [
            Hit(document, score, *snippet(document.text, question.terms))
            for score, document in settle(db, question, allowed, results, limit)
        ]

    def _score(
        self, db: sqlite3.Connection, begun: _Begun, allowed: Condition, limit: int
    ) -> tuple[Scores, int]:
        """The scores, and how many results they warrant."""
        (question, comparison), meaning = begun, self._meaning
        matches = Matcher(db, allowed).match(question)
        ranking = Ranking(db, question, allowed, matches.by_term)
        similar = meaning.similar(db, comparison, allowed) if meaning and comparison else None
        by_meaning, cosine, unembedded = similar or ({}, None, ())
        scores = ranking.scores(by_meaning, unembedded, self._workspace.now().timestamp())
        return scores, _warranted(limit, question, matches, cosine)

    def _compare(self, topic: str) -> "Comparison | None":
        """Looks for the model again each time, since it may be downloaded while a server runs."""
        if self._meaning is None and self._mode != "keyword":
            from total_recall.store.search.meaning import load_meaning

            self._meaning = load_meaning(self._workspace)
        return self._meaning.compare(topic) if self._meaning and topic else None

    @cached_property
    def _reranker(self) -> "Reranker | None":
        if self._mode != "deep":
            return None
        from total_recall.store.search.reranking import load_reranker

        return load_reranker(self._workspace)


def _warranted(limit: int, question: Question, matches: Matches, cosine: float | None) -> int:
    """An unrelated question gets few results or none. Words alone cannot rule out a paraphrase."""
    if question.speakers or question.periods or (cosine or 0) >= _GOOD_COSINE:
        return limit
    coverage = matches.coverage()
    if cosine is None:
        return limit if coverage >= _FAIR_COVERAGE else min(limit, _FEW)
    if coverage >= _GOOD_COVERAGE:
        return limit
    return min(limit, _FEW) if coverage >= _FAIR_COVERAGE or cosine >= _FAIR_COSINE else 0
