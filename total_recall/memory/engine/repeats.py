"""Tells when a thing is said again: in another session of the archive, or in a note."""

import re
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import islice

from total_recall.core.text.contradictions import contradiction
from total_recall.core.text.keywords import keys_in
from total_recall.core.text.terms import query_terms
from total_recall.core.text.words import NEGATIONS, is_plain_script, overlaps, words
from total_recall.llm.grounding import numbers
from total_recall.memory.engine.judge import Judge
from total_recall.memory.engine.prose import prose_sentences
from total_recall.store.database import IS_TURN, PASSAGE_TEXT
from total_recall.store.messages import Message
from total_recall.store.notes.note import OFTEN_ASKS, Note, split_speaker
from total_recall.store.search.conditions import Condition, among, select, sql_text
from total_recall.store.search.matching import Matcher, best, summed
from total_recall.store.search.question import Question

_PASSAGES = 30
_COMPARED = 8
_IN_VIEW = 200
# Without meaning, two texts must share this much of the shorter one's keywords and of the longer's.
_BY_WORDS = 0.7, 0.4
# With it, the share of the shorter one and the cosine must add up to this.
_TOGETHER = 1.1
_LEAST_SHARE, _LEAST_COSINE = 0.25, 0.6
_SAME_COSINE = 0.8
# People word a request anew each time, around the few words that name the step.
_COSINE_OF_A_REQUEST = 0.5


@lru_cache(maxsize=20_000)
def keys(text: str) -> frozenset[str]:
    """Pairs of characters with hiragana in them are mostly grammar."""
    return frozenset(key for key in keys_in(text) if not re.search("[\u3040-\u309f]", key))


def as_habit(request: str) -> str:
    return f'{OFTEN_ASKS}"{request}"'


def request_in(statement: str) -> str:
    return statement.removeprefix(OFTEN_ASKS)[1:-1] if statement.startswith(OFTEN_ASKS) else ""


class Likeness:
    def __init__(self, judge: Judge) -> None:
        self._judge = judge

    def are_alike(self, one: str, other: str) -> bool:
        """Whether they are about one thing. They may differ in detail."""
        of_shorter, of_longer = overlaps(keys(one), keys(other))
        if len(keys(one) & keys(other)) < 2 or of_shorter < _LEAST_SHARE:
            return False
        if of_shorter >= _BY_WORDS[0] and of_longer >= _BY_WORDS[1]:
            return True
        cosine = self._cosine(one, other)
        return cosine >= _LEAST_COSINE and cosine + of_shorter >= _TOGETHER

    def ask_alike(self, one: str, other: str) -> bool:
        """Whether two requests are for one step of the work."""
        return len(keys(one) & keys(other)) > 1 and (
            self._cosine(one, other) >= _COSINE_OF_A_REQUEST or self.are_alike(one, other)
        )

    def restates(self, new: str, old: str) -> bool:
        """Whether nothing is lost if `old` stands for both."""
        denies_alike = NEGATIONS.isdisjoint(words(new)) == NEGATIONS.isdisjoint(words(old))
        if not (denies_alike and numbers(new) == numbers(old) and self.are_alike(new, old)):
            return False
        # One word in the place of another is a different thing, however close in meaning.
        is_reworded = keys(new) <= keys(old) or (
            len(keys(new) - keys(old)) > 1 and self._cosine(new, old) >= _SAME_COSINE
        )
        return is_reworded and not contradiction(new, old)

    def _cosine(self, one: str, other: str) -> float:
        vectors = self._judge.vectors([one, other]) if is_plain_script(one + other) else []
        return float(vectors[0] @ vectors[1]) if vectors else 0


class Echoes:
    """Finds like sentences in other sessions, from one kind of speaker, in a project or in any."""

    def __init__(self, db: sqlite3.Connection, project: str, role: str, origin: str) -> None:
        self._db = db
        said = Condition(
            f"{IS_TURN} AND status = 'active' AND type = ? AND origin = ?", [role, origin]
        )
        if project:
            said &= Condition("project = ?", [sql_text(project)])
        self._matcher = Matcher(db, said)

    def of(
        self, text: str, own_mark: str, is_like: Callable[[str, str], bool]
    ) -> Iterator[tuple[Message, str]]:
        matches = self._matcher.match(Question(text, query_terms(text)))
        chosen = among("passage", best(summed(matches.by_term), _PASSAGES))
        query = f"""SELECT number, {PASSAGE_TEXT}
            FROM passages CROSS JOIN documents USING (number) WHERE {chosen.sql}"""
        found = [
            (number, sentence)
            for number, passage in self._db.execute(query, chosen.values).fetchall()
            for sentence in _sentences(passage)
            if is_like(text, sentence)
        ]
        documents = select(self._db, among("number", [number for number, _ in found]))
        said = ((Message.of(documents[number]), sentence) for number, sentence in found)
        return (one for one in said if one[0].session_mark != own_mark)


_sentences = lru_cache(maxsize=4096)(prose_sentences)


class Copies:
    """Finds the notes that a new one would only repeat."""

    def __init__(self, likeness: Likeness, notes: Iterable[Note]) -> None:
        self._likeness = likeness
        self._by_meaning: dict[str, list[str]] = defaultdict(list)
        self._holders: dict[tuple[str, ...], list[str]] = defaultdict(list)
        self._statements: dict[str, str] = {}
        for note in notes:
            self.add(note)

    def add(self, note: Note) -> None:
        self._by_meaning[note.meaning()].append(note.id)
        self._statements[note.id] = split_speaker(note.text)[1]
        for place in _places(note):
            self._holders[place].append(note.id)

    def of(self, note: Note) -> Iterator[str]:
        """Their ids. An agent words one finding in many ways, but a user's every word counts."""
        yield from self._by_meaning.get(note.meaning(), ())
        shared = Counter(id for place in _places(note) for id in self._holders[place][-_IN_VIEW:])
        text = split_speaker(note.text)[1]
        for id, _ in islice(shared.most_common(), _COMPARED):
            known = self._statements[id]
            if self._likeness.restates(text, known) or self._is_rewording(note, text, id):
                yield id

    def _is_rewording(self, note: Note, text: str, id: str) -> bool:
        known = self._statements[id]
        if asked := request_in(text):
            return self._likeness.ask_alike(asked, request_in(known))
        is_loose = note.origin == "agent" and note.type == "trap"
        return is_loose and self._likeness.are_alike(text, known) and not _is_changed(text, known)


def _is_changed(new: str, old: str) -> bool:
    found = contradiction(new, old)
    return bool(found and found.is_plain)


def _places(note: Note) -> list[tuple[str, ...]]:
    """What happens on a day is a copy only in the very same words."""
    speaker, text = split_speaker(note.text)
    is_dated = note.type == "event" or note.about not in (None, note.day)
    return [] if is_dated else [(note.project, note.origin, speaker, key) for key in keys(text)]
