"""Where else a note's statement was made. The observer drops repeats, so messages count too."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from typing import NamedTuple

from total_recall.core.text.display import clip_tokens, one_line
from total_recall.core.text.words import NEGATIONS, content_words, overlaps, words
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.projects import GLOBAL
from total_recall.core.workspace.records import parse_record
from total_recall.llm.grounding import numbers
from total_recall.memory.dream.memory import Memory
from total_recall.memory.engine.prose import prose_sentences
from total_recall.store.messages.archive import Archive
from total_recall.store.messages.message import Message
from total_recall.store.notes.note import Note
from total_recall.store.notes.statements import keywords, statement

_MESSAGE_TOKENS = 500
# Two statements are one theme if they share this much of the shorter and of the longer one.
_OF_SHORTER, _OF_LONGER = 0.75, 0.5


class Sighting(NamedTuple):
    day: date
    id: str  # of a message or a note
    project: str
    text: str


class Sightings:
    """Recent messages and notes pass by once, and only those that repeat a wanted note stay."""

    def __init__(self, workspace: Workspace, wanted: Sequence[Note], memory: Memory) -> None:
        self._name = content_words(workspace.settings.profile.primary_user_name)
        owns = list(map(sighting_of, wanted))
        self._named = list(map(self._keywords, owns))
        self._holders: dict[str, list[int]] = defaultdict(list)
        for place, named in enumerate(self._named):
            for word in named:
                self._holders[word].append(place)
        self._by_rarest: dict[str, list[int]] = defaultdict(list)
        for place, named in enumerate(self._named):
            self._by_rarest[self._rarest(named)].append(place)
        self._found = {own: {own} for own in owns}
        contents = list(map(self._content, owns))
        for other in _recent(workspace, memory):
            if places := self._nested(self._keywords(other)):
                content = self._content(other)
                for own in (owns[n] for n in places if _share_enough(contents[n], content)):
                    if own.project in (GLOBAL, other.project) and _agree(own.text, other.text):
                        self._found[own].add(other)

    def of(self, note: Note) -> list[Sighting]:
        """Oldest first, the note itself among them."""
        return sorted(self._found[sighting_of(note)])

    def _nested(self, named: set[str]) -> set[int]:
        """One may say more than another. If each names a thing of its own, they differ."""
        more = self._holders.get(self._rarest(named), [])
        less = (place for word in named for place in self._by_rarest.get(word, ()))
        return {
            *(place for place in more if named <= self._named[place]),
            *(place for place in less if self._named[place] <= named),
        }

    def _content(self, sighting: Sighting) -> frozenset[str]:
        return content_words(sighting.text) - self._name

    def _keywords(self, sighting: Sighting) -> set[str]:
        return keywords(sighting.text).keys() - self._name

    def _rarest(self, named: set[str]) -> str:
        return min(named, key=lambda word: len(self._holders.get(word, ())), default="")


def is_firsthand(note: Note) -> bool:
    """The user's, or from the shell version. An agent may only be repeating what it read."""
    return note.origin == "user" or (note.origin == "agent" and not note.sources)


def sighting_of(note: Note) -> Sighting:
    return Sighting(note.said[0], note.id, note.project, statement(note))


def cited_by(workspace: Workspace, note: Note) -> list[Sighting]:
    """The user's messages that a note was made from, however old or differently worded."""
    archive, day = Archive(workspace), note.said[0]
    # The archive's days are UTC, and a note's are local.
    days = [day + timedelta(days=shift) for shift in (-1, 0, 1)] if note.day else []
    messages = (message for near in days for message in archive.read(str(near), note.sources))
    content = content_words(note.text)

    def closest_sentence(text: str) -> str:
        found = prose_sentences(text)
        return max(found, key=lambda one: len(content & content_words(one)), default=text)

    return [
        Sighting(day, message.id, message.project, one_line(closest_sentence(message.text)))
        for message in messages
        if message.origin == "user"
    ]


def _share_enough(ours: frozenset[str], theirs: frozenset[str]) -> bool:
    of_shorter, of_longer = overlaps(ours, theirs)
    return len(ours & theirs) >= 2 and of_shorter >= _OF_SHORTER and of_longer >= _OF_LONGER


def _agree(one: str, other: str) -> bool:
    denies_alike = NEGATIONS.isdisjoint(words(one)) == NEGATIONS.isdisjoint(words(other))
    return denies_alike and numbers(one) == numbers(other)


def _recent(workspace: Workspace, memory: Memory) -> Iterator[Sighting]:
    since = memory.recent_since
    yield from _said(workspace, since)
    for note in memory.recent:
        if note.said[0] >= since and is_firsthand(note):
            yield sighting_of(note)


def _said(workspace: Workspace, since: date) -> Iterator[Sighting]:
    for message in _user_messages(workspace, since):
        day = message.timestamp.astimezone(workspace.zone).date()
        for sentence in prose_sentences(clip_tokens(message.text, _MESSAGE_TOKENS)):
            if not sentence.endswith(("?", "？")):
                yield Sighting(day, message.id, message.project, one_line(sentence))


def _user_messages(workspace: Workspace, since: date) -> Iterator[Message]:
    for path in sorted(workspace.paths.sessions.glob("*.jsonl")):
        if path.stem >= str(since):
            with path.open("rb") as file:
                records = filter(None, (parse_record(line) for line in file if b'"user"' in line))
                messages = filter(None, map(Message.from_record, records))
                yield from (one for one in messages if one.role == one.origin == "user")
