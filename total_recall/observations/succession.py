"""Finds the notes that later notes have replaced, by the same rules as the vault's conflicts."""

import heapq
import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from total_recall.observations.note import Note
from total_recall.sessions.origin import trust
from total_recall.text.changes import may_replace, plainly_rejects, subject
from total_recall.text.words import content_words

# How many earlier notes on a subject are kept in view, and how many of them a note is compared
# with in full. Both keep the work linear.
_IN_VIEW = 30
_COMPARED = 3


class _Statement(NamedTuple):
    note: Note
    text: str
    words: frozenset[str]


def find_replaced(notes: Iterable[Note], *, or_in_doubt: bool = False) -> dict[str, Note]:
    """The id of each replaced note, with the note that replaced it."""
    replaced: dict[str, Note] = {}
    for new, old in _rivals(notes):
        if old.note.id not in replaced and overturns(new.text, old.text, or_in_doubt=or_in_doubt):
            replaced[old.note.id] = new.note
    return replaced


def overturns(new: str, old: str, *, or_in_doubt: bool = False) -> bool:
    from total_recall.text.contradictions import contradiction  # few notes ever get this far

    found = contradiction(new, old, lambda *_: None)
    return found is not None and (or_in_doubt or found.is_plain or plainly_rejects(new, old))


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


def split_speaker(text: str) -> tuple[str, str]:
    """The built-in engine writes "Ana: …"."""
    named = re.match(r"(\w[\w .'-]{0,40}): ", text)
    return (named[1], text[named.end() :]) if named else ("", text)


def _rivals(notes: Iterable[Note]) -> Iterator[tuple[_Statement, _Statement]]:
    """Each note with the few earlier ones of its speaker and project that it most resembles."""
    earlier: dict[tuple[str, str, str], deque[_Statement]] = defaultdict(
        lambda: deque(maxlen=_IN_VIEW)
    )
    for note in sorted((note for note in notes if not note.is_hook), key=lambda note: note.said):
        speaker, text = split_speaker(note.text)
        new = _Statement(note, text, content_words(text))
        if may_replace(text):
            alike = [
                old
                for word in sorted(new.words)
                for old in reversed(earlier.get((note.project, speaker, word), ()))
                if len(old.words - new.words) <= min(2, len(old.words) / 2)
                and may_succeed(note, old.note)
            ]
            for old in heapq.nsmallest(
                _COMPARED, alike, key=lambda old: len(old.words - new.words)
            ):
                yield new, old
        if note.type != "event":  # what happened stays true
            earlier[note.project, speaker, subject(text)].append(new)
