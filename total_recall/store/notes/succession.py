"""Finds the notes that later notes have replaced, by the same rules as the vault's conflicts."""

import heapq
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from total_recall.core.origin import trust
from total_recall.core.text.claims import CHANGE_CUES, term_stem, value_kind
from total_recall.core.text.words import (
    ARTICLES,
    NEGATIONS,
    STOPWORDS,
    content_words,
    stem,
    word_set,
    words,
)
from total_recall.store.notes.note import Note, split_speaker

# How many earlier notes on a subject are kept in view, and how many of them a note is compared
# with in full. Both keep the work linear.
_IN_VIEW = 30
_COMPARED = 3
# Only a note with a value or one of these words is compared at all.
_TURNING_WORDS = word_set("""
    always switch move change migrate avoid stop instead than longer statt anstatt вместо
""")
_TURNS = frozenset(map(term_stem, _TURNING_WORDS | NEGATIONS | CHANGE_CUES))


class _Statement(NamedTuple):
    speaker: str
    text: str
    words: frozenset[str]
    # A word that any statement which replaces this one must hold too.
    subject: str
    may_replace: bool


def find_replaced(notes: Iterable[Note], *, or_in_doubt: bool = False) -> dict[str, Note]:
    """The id of each replaced note, with the note that replaced it."""
    replaced: dict[str, Note] = {}
    for new, old in _rivals(notes):
        from total_recall.core.text.contradictions import replaces  # few notes ever get this far

        texts = _statement(new.text).text, _statement(old.text).text
        if old.id not in replaced and replaces(*texts, or_in_doubt=or_in_doubt):
            replaced[old.id] = new
    return replaced


def successors(notes: Iterable[Note]) -> dict[str, str]:
    """The same by id. The index saves it, and so decides for every reader what still holds."""
    return {old: new.id for old, new in find_replaced(notes).items()}


def may_succeed(new: Note, old: Note) -> bool:
    """Whatever their words, a note replaces only an earlier one that it is as trusted as."""
    from_one_message = bool(new.sources) and new.sources == old.sources
    return (
        new.id != old.id
        and new.said >= old.said
        and new.project == old.project
        and trust(new.origin) >= trust(old.origin)
        and not from_one_message
    )


def _rivals(notes: Iterable[Note]) -> Iterator[tuple[Note, Note]]:
    """Each note with the few earlier ones of its speaker and project that it most resembles."""
    earlier: dict[tuple[str, str, str], deque[tuple[Note, frozenset[str]]]] = defaultdict(
        lambda: deque(maxlen=_IN_VIEW)
    )
    for note in sorted((note for note in notes if not note.is_hook), key=lambda note: note.said):
        new = _statement(note.text)
        if new.may_replace:
            alike = [
                (missing, old)
                for word in sorted(new.words)
                for old, its_words in reversed(earlier.get((note.project, new.speaker, word), ()))
                if (missing := len(its_words - new.words)) <= min(2, len(its_words) / 2)
                and may_succeed(note, old)
            ]
            for _, old in heapq.nsmallest(_COMPARED, alike, key=lambda pair: pair[0]):
                yield note, old
        if note.type != "event":  # what happened stays true
            earlier[note.project, new.speaker, new.subject].append((note, new.words))


@lru_cache(maxsize=20_000)
def _statement(written: str) -> _Statement:
    speaker, text = split_speaker(written)
    terms = {word: term_stem(word) for word in words(text) if word not in ARTICLES}
    named = (word for word, term in terms.items() if word not in STOPWORDS and term not in _TURNS)
    may_replace = any(term in _TURNS or value_kind(term) for term in terms.values())
    return _Statement(speaker, text, content_words(text), stem(next(named, "")), may_replace)
