"""Marks the results that no longer hold, and puts what replaced them first."""

import sqlite3
from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

from total_recall.observations.note import Note
from total_recall.observations.succession import find_replaced, split_speaker
from total_recall.search.database import Condition, among, select
from total_recall.search.document import Document
from total_recall.search.question import Question
from total_recall.text.sentences import sentences
from total_recall.text.words import content_words

_LONGEST_CHAIN = 10
# In characters. One changed sentence does not outdate a longer text.
_LONGEST_STATEMENT = 600
_BELOW = 0.95


class Scored(NamedTuple):
    score: float
    document: Document


def settle(
    db: sqlite3.Connection, question: Question, allowed: Condition, results: list[Scored]
) -> list[Scored]:
    """One result for each id, the best first."""
    scores: dict[str, float] = {}
    documents: dict[str, Document] = {}
    for score, document in results:
        scores.setdefault(document.id, score)
        documents.setdefault(document.id, document)
    _add_successors(db, allowed, documents)
    for old, new in _told_by_wording(question, list(documents.values())):
        if not documents[old].replaced_by:
            documents[old] = documents[old]._replace(status="superseded", replaced_by=new)
    for id in list(scores):
        for newer, older in _chain(id, documents):
            scores[newer] = max(scores.get(newer, 0), scores[older] / _BELOW)
    ranked = sorted(scores, key=scores.__getitem__, reverse=True)
    return [Scored(scores[id], documents[id]) for id in ranked]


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


def _told_by_wording(question: Question, documents: list[Document]) -> Iterator[tuple[str, str]]:
    """The ids of old and new, where a sentence on the question's subject was replaced."""
    asked = content_words(question.text)
    statements = {
        note.id: (note, document)
        for document in documents
        if document.kind in ("message", "observation") and len(document.text) <= _LONGEST_STATEMENT
        for note in _statements(document)
        if asked & content_words(note.text)
    }
    for kind in ("message", "observation"):
        notes = (note for note, document in statements.values() if document.kind == kind)
        for old, new in find_replaced(notes).items():
            if statements[old][1] is not statements[new.id][1]:
                yield statements[old][1].id, statements[new.id][1].id
    by_id = {document.id: document for document in documents}
    for note in documents:
        if note.kind == "observation" and note.status == "superseded":
            for source in by_id.keys() & note.sources:
                if content_words(split_speaker(note.text)[1]) & asked:
                    yield source, note.replaced_by


def _statements(document: Document) -> Iterator[Note]:
    said = document.timestamp
    is_message = document.kind == "message"
    for place, text in enumerate(sentences(document.text) if is_message else [document.text]):
        if not text.endswith(("?", "？")):
            yield Note(
                id=f"{document.id} {place}",
                day=said.date() if said else date.min,
                time=f"{said:%H:%M:%S} {document.line:09}" if said else "",
                text=f"{document.speaker or document.type}: {text}" if is_message else text,
                type=document.type,
                importance=document.importance,
                about=None,
                origin=document.origin,
                project=document.project,
                sources=document.sources,
            )
