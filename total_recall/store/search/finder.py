"""Recall: match words and meaning, rank, and keep as many results as the evidence warrants.

A result that no longer holds is marked, and what replaced it comes first.
"""

import sqlite3
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cache, cached_property
from typing import TYPE_CHECKING, NamedTuple

from total_recall.core.text.sentences import sentences
from total_recall.core.text.words import content_words
from total_recall.core.workspace.home import Workspace
from total_recall.store.document import Document, Filters, Hit, Mode
from total_recall.store.search import index
from total_recall.store.search.conditions import Condition, allowed_by, among, select
from total_recall.store.search.display import snippet
from total_recall.store.search.index import KeptOpen
from total_recall.store.search.matching import Matcher, Matches, Scores, best
from total_recall.store.search.question import Question, parse_question, require_fitting
from total_recall.store.search.ranking import Ranking

if TYPE_CHECKING:
    from total_recall.store.notes.note import Note
    from total_recall.store.search.meaning import Comparison, Meaning
    from total_recall.store.search.reranking import Reranker

# In characters. One changed sentence does not outdate a longer text.
LONGEST_STATEMENT = 600
_MOST_STATEMENTS = 200

_LONGEST_CHAIN = 10
_BELOW = 0.95

# How many results are looked at closely, by the reranker and for replacements.
_POOL = 30
_LEAST_SHARE_OF_BEST = 0.1
_FEW = 3
_FAIR_COVERAGE, _GOOD_COVERAGE = 0.3, 0.5
_FAIR_COSINE, _GOOD_COSINE = 0.3, 0.35


class _Statement(NamedTuple):
    document: Document
    text: str
    words: frozenset[str]


def replaced_by_wording(
    question: Question, documents: Iterable[Document], trailing: Collection[str]
) -> Iterator[tuple[str, str]]:
    """The ids of old and new, where a sentence on the question's subject was replaced.

    The documents whose ids are `trailing` count only where they resemble one of the others.
    """
    asked = content_words(question.text)
    statements = [
        one for document in documents for one in _statements(document) if one.words & asked
    ]
    statements = sorted(statements, key=lambda one: one.document.id in trailing)[:_MOST_STATEMENTS]
    rivals = [
        rival
        for place, one in enumerate(statements)
        if one.document.id not in trailing
        for other in statements[place + 1 :]
        if _are_alike(one, other)
        for rival in (one, other)
    ]
    if not rivals:
        return
    from total_recall.store.notes.succession import find_replaced  # slow, and seldom needed

    by_key = {str(key): one for key, one in enumerate(dict.fromkeys(rivals))}
    for old, new in find_replaced(_as_note(key, one) for key, one in by_key.items()).items():
        yield by_key[old].document.id, by_key[new.id].document.id


def _statements(document: Document) -> list[_Statement]:
    if document.kind not in ("message", "observation") or len(document.text) > LONGEST_STATEMENT:
        return []
    texts = sentences(document.text) if document.kind == "message" else [document.text]
    return [
        _Statement(document, text, content_words(text))
        for text in texts
        if not text.endswith(("?", "？"))
    ]


def _are_alike(one: _Statement, other: _Statement) -> bool:
    """The shorter one has at most two words of its own, and no more than it shares."""
    shared, fewest = len(one.words & other.words), min(len(one.words), len(other.words))
    return (
        fewest >= 2
        and fewest - shared <= min(2, shared)
        and one.document.kind == other.document.kind
        and one.document.id != other.document.id
    )


def _as_note(key: str, statement: _Statement) -> "Note":
    from total_recall.store.notes.note import Note

    document, text = statement.document, statement.text
    said, is_message = document.timestamp, document.kind == "message"
    return Note(
        id=key,
        day=said.date() if said else None,
        time=f"{said:%H:%M:%S} {document.line:09}" if said else "",
        # Only its own speaker can replace a statement.
        text=f"{document.speaker or document.type} says: {text}" if is_message else text,
        type=document.type,
        importance=document.importance,
        about=None,
        origin=document.origin,
        project=document.project,
        sources=(document.id,) if is_message else document.sources,
    )


class Scored(NamedTuple):
    score: float
    document: Document


def settle(
    db: sqlite3.Connection,
    question: Question,
    allowed: Condition,
    results: list[Scored],
    limit: int,
) -> list[Scored]:
    """At most one result for each id, the best first."""
    scores: dict[str, float] = {}
    documents: dict[str, Document] = {}
    for score, document in results:
        scores.setdefault(document.id, score)
        documents.setdefault(document.id, document)
    _add_successors(db, allowed, documents)
    # Whatever replaced these would not be lifted far enough to be shown.
    bar = _BELOW * min(list(scores.values())[:limit], default=0)
    trailing = {id for id, score in scores.items() if score < bar}
    reworded = replaced_by_wording(question, documents.values(), trailing)
    for old, new in [*reworded, *_sources_of_superseded(documents)]:
        if not documents[old].replaced_by:
            documents[old] = documents[old]._replace(status="superseded", replaced_by=new)
    for id in list(scores):
        for newer, older in _chain(id, documents):
            scores[newer] = max(scores.get(newer, 0), scores[older] / _BELOW)
    ranked = sorted(scores, key=scores.__getitem__, reverse=True)
    return [Scored(scores[id], documents[id]) for id in ranked[:limit]]


def _add_successors(
    db: sqlite3.Connection, allowed: Condition, documents: dict[str, Document]
) -> None:
    """A replacement need not share a word with the question."""
    for _ in range(_LONGEST_CHAIN):
        wanted = {document.replaced_by for document in documents.values()} - {"", *documents}
        found = select(db, among("id", wanted) & allowed) if wanted else {}
        if not found:
            return
        documents.update((document.id, document) for document in found.values())


def _chain(id: str, documents: dict[str, Document]) -> Iterator[tuple[str, str]]:
    """Each successor among the results, with what it replaced. A hand edit can make a loop."""
    seen = {id}
    while (newer := documents[id].replaced_by) in documents and newer not in seen:
        yield newer, id
        seen.add(id := newer)


def _sources_of_superseded(documents: Mapping[str, Document]) -> Iterator[tuple[str, str]]:
    """A message is outdated with the note that was made of it."""
    for note in list(documents.values()):
        if note.kind == "observation" and note.status == "superseded" and note.replaced_by:
            for source in note.sources:
                if source in documents and len(documents[source].text) <= LONGEST_STATEMENT:
                    yield source, note.replaced_by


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
