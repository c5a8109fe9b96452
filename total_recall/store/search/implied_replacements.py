"""Tells from their wording which results replace which, where no link records it."""

from collections.abc import Collection, Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from total_recall.core.text.sentences import sentences
from total_recall.core.text.words import content_words
from total_recall.store.document import Document
from total_recall.store.search.question import Question

if TYPE_CHECKING:
    from total_recall.store.notes.note import Note

# In characters. One changed sentence does not outdate a longer text.
LONGEST_STATEMENT = 600
_MOST_STATEMENTS = 200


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
