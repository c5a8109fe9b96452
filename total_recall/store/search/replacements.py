"""Marks the results that no longer hold, and puts what replaced them first."""

import sqlite3
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from total_recall.store.document import Document
from total_recall.store.search.database import Condition, among, select
from total_recall.store.search.implied_replacements import LONGEST_STATEMENT, replaced_by_wording
from total_recall.store.search.question import Question

_LONGEST_CHAIN = 10
_BELOW = 0.95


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
