"""Finds the notes that share a distinctive subject."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date

from total_recall.core.text.words import stem, word_set, words
from total_recall.store.notes.note import Note, split_speaker
from total_recall.store.notes.statements import keywords, readable, statement

_FEWEST_NOTES = 3
_MOST_NOTES = 12
# A word in more of a project's notes than this is its daily vocabulary.
_COMMON_SHARE = 0.1
_NAME_WORDS = 3
_NAMES_NOTHING = r"\d[\d:.,/-]*(?:am|pm|st|nd|rd|th)?|\w{3,}(?:ed|ly)|\w*day|\w+'\w\w"
_ANY_SUBJECT = word_set("""
    user assistant prefer decide decision chose goal run ran week month year two three morning
    evening tomorrow sent add fix hold cost pay paid buy bought
""")


@dataclass(frozen=True)
class Topic:
    name: str
    notes: list[Note]  # oldest first; of one project, and all or none from outside

    @property
    def days(self) -> list[date]:
        return sorted({note.said[0] for note in self.notes})


def scope(note: Note) -> tuple[str, bool]:
    """Notes that differ in this never share a line or a prompt."""
    return note.project, note.origin == "external"


def find_topics(candidates: Sequence[Note], recent: Sequence[Note], names: str) -> list[Topic]:
    """`recent` tells which words are common. `names` are those of the user and the agent."""
    groups = defaultdict(list)
    distinct = {note.id: note for note in candidates}  # a line may have been pasted twice
    for note in sorted(distinct.values(), key=lambda note: note.said):
        groups[scope(note)].append(note)
    topics: list[Topic] = []
    for (project, _), notes in groups.items():
        if len(notes) >= _FEWEST_NOTES:
            common = _common_words([note for note in recent if note.project == project])
            topics += _topics(notes, common | set(map(stem, [*words(names), *_ANY_SUBJECT])))
    return topics


def _common_words(notes: Sequence[Note]) -> set[str]:
    counts = Counter(word for note in notes for word in keywords(split_speaker(note.text)[1]))
    most = max(_MOST_NOTES, _COMMON_SHARE * len(notes))
    return {word for word, count in counts.items() if count > most}


def _topics(notes: Sequence[Note], ignored: set[str]) -> Iterator[Topic]:
    """The largest first. A note belongs to one topic."""
    subjects = [_subjects(note, ignored) for note in notes]
    holders = defaultdict(list)
    for place, found in enumerate(subjects):
        for word in found:
            holders[word].append(place)
    taken: set[int] = set()
    for word in sorted(holders, key=lambda word: -len(holders[word])):
        free = [place for place in holders[word] if place not in taken]
        for start in range(0, len(free) - _FEWEST_NOTES + 1, _MOST_NOTES):
            places = free[start : start + _MOST_NOTES]
            taken.update(places)
            name = _name([subjects[place] for place in places])
            yield Topic(name, [notes[place] for place in places])


def _subjects(note: Note, ignored: set[str]) -> dict[str, str]:
    return {
        word: written
        for word, written in keywords(statement(note)).items()
        if word not in ignored and not re.fullmatch(_NAMES_NOTHING, written.lower())
    }


def _name(subjects: Sequence[dict[str, str]]) -> str:
    shared = [
        written
        for word, written in subjects[-1].items()
        if all(word in others for others in subjects)
    ]
    return " ".join(readable(shared)[:_NAME_WORDS])
