"""Tells when a thing is said again: in another session of the archive, or in a note."""

import math
import re
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, partial
from heapq import nlargest
from itertools import chain

from total_recall.core import limits
from total_recall.core.text.contradictions import contradiction
from total_recall.core.text.keywords import keys_in
from total_recall.core.text.passages import passages
from total_recall.core.text.words import NEGATIONS, content_words, is_plain_script, overlaps, words
from total_recall.core.workspace.home import Workspace
from total_recall.llm.grounding import numbers
from total_recall.memory.engine.judge import Judge
from total_recall.memory.engine.prose import prose_sentences
from total_recall.store.database import IS_TURN
from total_recall.store.messages import Message
from total_recall.store.notes.note import OFTEN_ASKS, Note, split_speaker
from total_recall.store.search import index
from total_recall.store.search.conditions import Condition, select, sql_text

_VOICES = 24
_PASSAGES, _SENTENCES = 30, 10
_USUAL_WORDS = 30
# A word that more passages hold says little, and counts only for the latest.
_HOLDERS = 300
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
    return frozenset(
        key for key in keys_in(text) if key.isascii() or not re.search("[\u3040-\u309f]", key)
    )


@lru_cache(maxsize=20_000)
def _particulars(text: str) -> tuple[bool, set[str]]:
    return NEGATIONS.isdisjoint(words(text)), numbers(text)


def as_habit(request: str) -> str:
    return f'{OFTEN_ASKS}"{request}"'


def request_in(statement: str) -> str:
    return statement.removeprefix(OFTEN_ASKS)[1:-1] if statement.startswith(OFTEN_ASKS) else ""


class Likeness:
    def __init__(self, judge: Judge) -> None:
        self._judge = judge

    def are_alike(self, one: str, other: str) -> bool:
        """Whether they are about one thing. They may differ in detail."""
        if len(keys(one) & keys(other)) < 2:
            return False
        of_shorter, of_longer = overlaps(keys(one), keys(other))
        if of_shorter < _LEAST_SHARE:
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
        # Unless it only leaves words out, it takes meaning to tell.
        may_be = keys(new) <= keys(old) or self._judge.knows_meaning
        if not (may_be and _particulars(new) == _particulars(old) and self.are_alike(new, old)):
            return False
        # One word in the place of another is a different thing, however close in meaning.
        is_reworded = keys(new) <= keys(old) or (
            len(keys(new) - keys(old)) > 1 and self._cosine(new, old) >= _SAME_COSINE
        )
        return is_reworded and not contradiction(new, old)

    def _cosine(self, one: str, other: str) -> float:
        vectors = self._judge.vectors([one, other]) if is_plain_script(one + other) else []
        return float(vectors[0] @ vectors[1]) if vectors else 0


# A project, which is empty for any, with a role and an origin.
Voice = tuple[str, str, str]


def voice_of(message: Message) -> Voice:
    return message.project, message.role, message.origin


class Echoes:
    """Finds like sentences in other sessions, from one kind of speaker, in a project or in any."""

    def __init__(self, workspace: Workspace) -> None:
        def read(voice: Voice) -> _Passages:
            turns = partial(_latest_turns, *voice)
            return _Passages(index.read(workspace, turns, quiet=True, kind="message"))

        self._passages = lru_cache(_VOICES)(read)

    def near(
        self, text: str, voice: Voice, is_wanted: Callable[[Message], bool]
    ) -> Iterator[tuple[Message, str]]:
        """The sentences that may be like it, from old to new."""
        own, closest = keys(text), self._passages(voice).closest(text)
        found = [(x, one) for x, passage in closest if is_wanted(x) for one in _sentences(passage)]
        # Each may have to be embedded, which is most of the engine's time.
        best = set(nlargest(_SENTENCES, found, key=lambda one: sum(overlaps(own, keys(one[1])))))
        return (one for one in found if one in best)


def _latest_turns(project: str, role: str, origin: str, db: sqlite3.Connection) -> list[Message]:
    said = Condition(f"{IS_TURN} AND status = 'active' AND type = ? AND origin = ?", [role, origin])
    if project:
        said &= Condition("project = ?", [sql_text(project)])
    latest = f"""number IN (
        SELECT number FROM documents WHERE {said.sql} ORDER BY time DESC LIMIT {limits.ECHO_TURNS}
    )"""
    return list(map(Message.of, select(db, Condition(latest, said.values)).values()))


class _Passages:
    """Held in memory, since a search of the index would wade through every other project's."""

    def __init__(self, messages: list[Message]) -> None:
        self._all = [(one, one.text[slice(*at)]) for one in messages for at in passages(one.text)]
        self._holders: dict[str, list[int]] = defaultdict(list)
        self._weights = []
        for place, (_, passage) in enumerate(self._all):
            found = content_words(passage)
            self._weights.append(1 / (len(found) + _USUAL_WORDS))
            for word in found:
                self._holders[word].append(place)

    def closest(self, text: str) -> list[tuple[Message, str]]:
        """By the rarity of the words that they share with it. Short ones count more, as in BM25."""
        shared = sorted(filter(None, map(self._holders.get, sorted(content_words(text)))), key=len)
        scores: dict[int, float] = defaultdict(float)
        for holders in shared[: limits.QUERY_WORDS]:
            rarity = math.log(1 + len(self._all) / len(holders))
            for place in holders[-_HOLDERS:]:
                scores[place] += rarity * self._weights[place]
        best = sorted(scores, key=scores.__getitem__)[-_PASSAGES:]
        return [self._all[place] for place in sorted(best)]


_sentences = lru_cache(maxsize=20_000)(prose_sentences)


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
        shared = Counter(chain.from_iterable(self._holders[at][-_IN_VIEW:] for at in _places(note)))
        text = split_speaker(note.text)[1]
        # Several times quicker than `most_common`.
        for id in sorted(shared, key=shared.__getitem__, reverse=True)[:_COMPARED]:
            known = self._statements[id]
            if self._likeness.restates(text, known) or self._is_rewording(note, text, id):
                yield id

    def _is_rewording(self, note: Note, text: str, id: str) -> bool:
        known = self._statements[id]
        if asked := request_in(text):
            return self._likeness.ask_alike(asked, request_in(known))
        is_loose = note.origin == "agent" and note.type == "trap"
        return is_loose and self._likeness.are_alike(text, known) and not is_changed(text, known)


def is_changed(new: str, old: str) -> bool:
    found = contradiction(new, old)
    return bool(found and found.is_plain)


def _places(note: Note) -> list[tuple[str, ...]]:
    """What happens on a day is a copy only in the very same words."""
    speaker, text = split_speaker(note.text)
    is_dated = note.type == "event" or note.about not in (None, note.day)
    # In order, or the same messages would give other notes from run to run.
    own = [] if is_dated else sorted(keys(text))
    return [(note.project, note.origin, speaker, key) for key in own]
