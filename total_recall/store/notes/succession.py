"""Finds the notes that later notes have replaced, or may have, as the vault does for nodes."""

import heapq
from collections import Counter, defaultdict, deque
from collections.abc import Container, Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from total_recall.core.origin import trust
from total_recall.core.text.words import content_words
from total_recall.core.workspace.files import checksum
from total_recall.store.notes.note import OFTEN_ASKS, Note, split_speaker

# How many earlier notes with a word are kept in view, and how many of them a note is compared
# with in full. Both keep the work linear.
_IN_VIEW = 30
_COMPARED = 3
# A note that changes another has at least half of its words, and lacks no more than this many.
_MOST_MISSING = 3

# By the id of a note: that of the later one, and whether it plainly replaces it.
Successors = Mapping[str, tuple[str, bool]]


class Change(NamedTuple):
    by: Note
    # If not, both may hold.
    is_plain: bool


class _Statement(NamedTuple):
    speaker: str
    text: str
    words: frozenset[str]


class Verdicts:
    """How later statements stand to earlier ones. Judging a pair is most of the work."""

    def __init__(self, known: Mapping[str, bool | None] = {}) -> None:
        self._known = known
        # By a checksum of each pair that was asked about. It can serve as `known` next time.
        self.given: dict[str, bool | None] = {}

    def of(self, new: str, old: str) -> bool | None:
        """True if it plainly replaces the old one, False if it may, and else None."""
        key = checksum(f"{new}\n{old}")
        if key in self._known:
            self.given[key] = self._known[key]
        elif key not in self.given:
            from total_recall.core.text.contradictions import contradiction  # few get this far

            found = contradiction(new, old)
            self.given[key] = found.is_plain if found else None
        return self.given[key]


def find_changes(
    notes: Iterable[Note], by: Container[str] | None = None, verdicts: Verdicts | None = None
) -> dict[str, Change]:
    """By the id of the earlier note. With `by`, only the changes that those notes make."""
    changes: dict[str, Change] = {}
    verdicts = verdicts or Verdicts()
    for new, old in _rivals(notes, by):
        if old.id not in changes or not changes[old.id].is_plain:
            is_plain = verdicts.of(_statement(new.text).text, _statement(old.text).text)
            # An agent says much that looks alike, and a doubt about its word helps nobody.
            is_idle = bool(new.sources) and (new.origin != "user" or OFTEN_ASKS in new.text)
            may_doubt = old.id not in changes and not is_idle
            if is_plain is not None and (is_plain or may_doubt):
                changes[old.id] = Change(new, is_plain)
    return changes


def find_replaced(notes: Iterable[Note]) -> dict[str, Note]:
    """The id of each note that is plainly replaced, with the note that replaced it."""
    return {id: change.by for id, change in find_changes(notes).items() if change.is_plain}


def successors(notes: Iterable[Note], verdicts: Verdicts | None = None) -> Successors:
    """The index saves this, and so decides for every reader what still holds."""
    changes = find_changes(notes, verdicts=verdicts)
    return {id: (change.by.id, change.is_plain) for id, change in changes.items()}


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


def _rivals(notes: Iterable[Note], by: Container[str] | None) -> Iterator[tuple[Note, Note]]:
    """Each note with the few earlier ones of its speaker and project that it most resembles."""
    ordered = sorted((note for note in notes if not note.is_hook), key=lambda note: note.said)
    holders: dict[tuple[str, str], deque[int]] = defaultdict(lambda: deque(maxlen=_IN_VIEW))
    statements = [_statement(note.text) for note in ordered]
    sizes = [len(one.words) for one in statements]
    for place, note in enumerate(ordered):
        new, alike = statements[place], []
        sought = new.words if by is None or note.id in by else ()
        shared = Counter(chain.from_iterable(holders[note.project, word] for word in sought))
        for at, count in shared.items():
            if (missing := sizes[at] - count) <= _MOST_MISSING and missing <= count + 1:
                old = ordered[at]
                # A model's note names no speaker.
                is_own = statements[at].speaker == new.speaker or any(
                    map(_is_a_models, (note, old))
                )
                if is_own and may_succeed(note, old):
                    alike.append((missing, -at))
        for _, at in heapq.nsmallest(_COMPARED, alike):
            yield note, ordered[-at]
        if note.type != "event":  # what happened stays true
            for word in new.words:
                holders[note.project, word].append(place)


def _is_a_models(note: Note) -> bool:
    return bool(note.sources) and not _statement(note.text).speaker


@lru_cache(maxsize=20_000)
def _statement(written: str) -> _Statement:
    speaker, text = split_speaker(written)
    return _Statement(speaker, text, content_words(text))
