"""Where else a note's statement was made. The observer drops repeats, so messages count too."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import date, timedelta
from typing import NamedTuple

from total_recall.dream.wording import keywords, statement
from total_recall.observations.builtin.prose import prose_sentences
from total_recall.observations.grounding import numbers
from total_recall.observations.note import Note
from total_recall.sessions.archive import Archive
from total_recall.sessions.message import Message
from total_recall.text.display import clip_tokens, one_line
from total_recall.text.words import NEGATIONS, content_words, words
from total_recall.workspace.home import Workspace
from total_recall.workspace.projects import GLOBAL
from total_recall.workspace.records import parse_record

_WINDOW = timedelta(days=90)
_MESSAGE_TOKENS = 500
# Two statements are one theme if they share this much of the shorter and of the longer one.
_OF_SHORTER, _OF_LONGER = 0.75, 0.5


class Sighting(NamedTuple):
    day: date
    id: str  # of a message or a note
    project: str
    text: str


class Sightings:
    def __init__(self, workspace: Workspace, notes: Iterable[Note]) -> None:
        since = workspace.today() - _WINDOW
        self._name = content_words(workspace.settings.profile.primary_user_name)
        recent = (note for note in notes if note.said[0] >= since and is_firsthand(note))
        self._all = [*_said(workspace, since), *map(sighting_of, recent)]
        self._words = [self._content(sighting.text) for sighting in self._all]
        self._holders = defaultdict(list)
        for place, content in enumerate(self._words):
            for word in content:
                self._holders[word].append(place)

    def of(self, note: Note) -> list[Sighting]:
        """Oldest first, the note itself among them."""
        own = sighting_of(note)
        content = self._content(own.text)
        # A sighting shares half of the words or more, and so one of the rarer half.
        holders = sorted((self._holders.get(word, []) for word in content), key=len)
        found = {own}
        for place in set().union(*holders[: len(content) // 2 + 1]):
            other = self._all[place]
            is_near = note.project in (GLOBAL, other.project) and _overlap(
                content, self._words[place]
            )
            if is_near and self._agree(own, other):
                found.add(other)
        return sorted(found)

    def _agree(self, one: Sighting, other: Sighting) -> bool:
        """One may say more than the other. If each names something of its own, they differ."""
        texts = one.text, other.text
        denials = {NEGATIONS.isdisjoint(words(text)) for text in texts}
        ours, theirs = (keywords(text).keys() - self._name for text in texts)
        is_nested = ours <= theirs or theirs <= ours
        return is_nested and len(denials) == 1 and numbers(one.text) == numbers(other.text)

    def _content(self, text: str) -> frozenset[str]:
        return content_words(text) - self._name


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


def _overlap(one: frozenset[str], other: frozenset[str]) -> bool:
    shorter, longer = sorted((len(one), len(other)))
    return len(one & other) >= max(2, _OF_SHORTER * shorter, _OF_LONGER * longer)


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
