"""Finds the notes that later notes have replaced."""

import re
from collections import defaultdict, deque
from collections.abc import Iterable

from total_recall.observations.note import Note
from total_recall.sessions.origin import trust
from total_recall.text.changes import may_replace, replaces, subject
from total_recall.text.words import content_words

# How many earlier notes on each subject a note is compared with. It keeps the work linear.
_COMPARED = 30


def find_replaced(notes: Iterable[Note]) -> dict[str, Note]:
    """The id of each replaced note, with the note that replaced it."""
    replaced: dict[str, Note] = {}
    earlier: dict[tuple[str, str, str], deque[Note]] = defaultdict(lambda: deque(maxlen=_COMPARED))
    for note in sorted((note for note in notes if not note.is_hook), key=lambda note: note.said):
        speaker, statement = split_speaker(note.text)
        if may_replace(statement):
            for word in content_words(statement):
                for old in earlier.get((note.project, speaker, word), ()):
                    if may_succeed(note, old) and replaces(statement, split_speaker(old.text)[1]):
                        replaced.setdefault(old.id, note)
        if note.type != "event":  # what happened stays true
            earlier[note.project, speaker, subject(statement)].append(note)
    return replaced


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
