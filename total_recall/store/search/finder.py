"""Recall: match words and meaning, rank, and keep as many results as the evidence warrants.

A result that no longer holds is marked, and what replaced it comes first.
"""

import sqlite3
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cache, cached_property
from typing import TYPE_CHECKING, NamedTuple

from total_recall.core.text.sentences import sentences
from total_recall.core.text.words import content_words, words
from total_recall.core.workspace.home import Workspace
from total_recall.store.document import Document, Filters, Hit, Mode
from total_recall.store.search import index
from total_recall.store.search.candidates import Candidate
from total_recall.store.search.conditions import Condition, allowed_by, among, select
from total_recall.store.search.display import WIDTH, excerpt
from total_recall.store.search.index import KeptOpen, turns_beside
from total_recall.store.search.matching import Matcher, Scores, best
from total_recall.store.search.question import Question, parse_question, require_fitting
from total_recall.store.search.ranking import Ranking
from total_recall.store.search.reranking import as_read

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
# A text is shown with more than one passage if they are among the first so many.
_CLOSE = 20
_PASSAGES_OF_A_HIT = 3
_SAME = 0.75
_COMMAND = 80
# The first results are shown with this much of each passage, and the others with less.
_FIRST, _WIDE = 3, 420
_SOME_COVERAGE, _FAIR_COVERAGE, _GOOD_COVERAGE = 0.15, 0.3, 0.5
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
    is_said = document.kind in ("message", "observation") and not document.act
    if not is_said or len(document.text) > LONGEST_STATEMENT:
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


class _Results:
    """Goes from passages to the documents that hold them. What says the same again is left out."""

    def __init__(
        self,
        db: sqlite3.Connection,
        question: Question,
        found: Mapping[int, Candidate],
        scores: Scores,
        limit: int,
        reranker: "Reranker | None",
    ) -> None:
        self._question = question
        least = _LEAST_SHARE_OF_BEST * max(scores.values(), default=0)
        pool = [found[one] for one in best(scores, 2 * limit + _POOL) if scores[one] > least]
        numbers = [number for one in pool for number in (one.number, one.request) if number]
        documents = select(db, among("number", numbers))
        texts = {
            one.passage: documents[one.number].text[one.start : one.start + one.length]
            for one in pool
        }
        self._requests = {
            documents[one.number].id: documents[one.request] for one in pool if one.request
        }
        for one in pool:  # an answer such as "Yes" says nothing without its question
            if one.origin == "user" and one.kind == "message" and one.length < _WIDE:
                for before in turns_beside(db, one.number, [-1]):
                    if before.act == "question":
                        self._requests[documents[one.number].id] = before
        if reranker:
            read = {
                one.passage: as_read(
                    documents[one.number], texts[one.passage], documents.get(one.request or 0)
                )
                for one in pool[:_POOL]
            }
            scores = scores | reranker.rescore(question, {one: scores[one] for one in read}, read)
            pool.sort(key=lambda one: -scores[one.passage])
        self.ranked: list[Scored] = []
        self._spans: dict[str, list[tuple[int, int]]] = {}
        for place, one in enumerate(_without_repeats(pool, texts)):
            document = documents[one.number]
            spans = self._spans.setdefault(document.id, [])
            if not spans:
                self.ranked.append(Scored(scores[one.passage], document))
            if not spans or (place < _CLOSE and len(spans) < _PASSAGES_OF_A_HIT):
                spans.append((one.start, one.start + one.length))

    def hit(self, score: float, document: Document, width: int) -> Hit:
        text = document.text
        spans = self._spans.get(document.id, [(0, min(len(text), WIDTH))])
        if document.act == "command" and len(text) > width:  # its start is what one types again
            cut = max(text.rfind(" ", 0, _COMMAND), 1)
            spans = [(0, cut), (cut + 1, len(text))]
        shown = excerpt(text, spans, self._question.terms, width)
        return Hit(document, score, *shown, self._requests.get(document.id))


def _without_repeats(pool: list[Candidate], texts: Mapping[int, str]) -> Iterator[Candidate]:
    """Of the agent's passages that say the same, the best. People's words all stay."""
    said: list[set[str]] = []
    for one in pool:
        own = set(words(texts[one.passage]))
        if one.kind == "message" and one.origin == "agent":
            if any(len(own & other) >= _SAME * len(own | other) for other in said):
                continue
            said.append(own)
        yield one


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
        if not begun.question.terms:
            return []
        matcher, comparison, meaning = Matcher(db, allowed), begun.comparison, self._meaning
        corrected = matcher.corrections(begun.question)
        terms = [corrected.get(term, term) for term in begun.question.terms]
        question = begun.question._replace(terms=terms)
        matches = matcher.match(question)
        ranking = Ranking(db, question, allowed, matches.by_term)
        similar = meaning.similar(db, comparison, allowed) if meaning and comparison else None
        by_meaning, cosine, unembedded = similar or ({}, None, ())
        scores = ranking.scores(by_meaning, unembedded, self._workspace.now().timestamp())
        limit, is_weak = _warranted(limit, question, matches.coverage(), cosine)
        if not limit:
            return []
        results = _Results(db, question, ranking.candidates.found, scores, limit, self._reranker)
        return [
            results.hit(*result, _WIDE if place < _FIRST else WIDTH)._replace(is_weak=is_weak)
            for place, result in enumerate(settle(db, question, allowed, results.ranked, limit))
        ]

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


def _warranted(
    limit: int, question: Question, coverage: float, cosine: float | None
) -> tuple[int, bool]:
    """How many results the evidence warrants, and whether it is weak.

    An unrelated question gets few or none. Words alone cannot rule out a paraphrase.
    """
    if question.speakers or question.periods or (cosine or 0) >= _GOOD_COSINE:
        return limit, False
    if cosine is None:
        return limit if coverage >= _SOME_COVERAGE else min(limit, _FEW), coverage < _FAIR_COVERAGE
    if coverage >= _GOOD_COVERAGE:
        return limit, False
    return min(limit, _FEW) if coverage >= _FAIR_COVERAGE or cosine >= _FAIR_COSINE else 0, True
