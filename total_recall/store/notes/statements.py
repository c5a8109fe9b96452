"""What a note says, apart from who said it and how."""

import re
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache

from total_recall.core.text.digest import digest
from total_recall.core.text.display import one_line
from total_recall.core.text.sameness import gist
from total_recall.core.text.storable import storable
from total_recall.core.text.vocabulary import EVERYDAY, PLEASANTRIES, UNSPACED_GRAMMAR
from total_recall.core.text.words import STOPWORDS, UNSPACED, stem, words
from total_recall.store.notes.note import Note, split_speaker
from total_recall.store.notes.notebook import REFERENCE

_PUNCTUATION = ".,;:!?()[]{}<>\"'“”‘’«»*`…"


def statement(note: Note) -> str:
    # Only a note made from a message opens with its speaker. In others that is the subject.
    return copyable(split_speaker(note.text)[1] if note.sources else note.text)


def copyable(text: str) -> str:
    """Fit to go into another file. A note that was typed by hand may hold a secret."""
    return one_line(storable(re.sub(REFERENCE, "", text)))


def key(project: str, text: str) -> str:
    """Stands for a statement in state files, which hold no words."""
    return digest(project, gist(text), length=10)


@lru_cache(maxsize=20_000)
def keywords(text: str) -> Mapping[str, str]:
    """The words that could name a subject, in order: each one's stem, and how it is written."""
    found: dict[str, str] = {}
    for piece in UNSPACED_GRAMMAR.sub(" ", text).split():
        written, parts = piece.strip(_PUNCTUATION), words(piece)
        if len(parts) > 1 and written.isascii():  # WB-12, src/main.py
            found.setdefault(written.lower(), written)
            continue
        for word in parts:
            if _is_specific(word):
                found.setdefault(stem(word), written if written.casefold() == word else word)
    return found


def readable(written: Iterable[str]) -> list[str]:
    """Chinese and Japanese keywords are overlapping pairs of characters. Join them up again."""
    joined: list[str] = []
    for word in written:
        if joined and joined[-1][-1] == word[0] and re.fullmatch(f"[{UNSPACED}]{{2}}", word):
            joined[-1] += word[1]
        else:
            joined.append(word)
    return joined


def _is_specific(word: str) -> bool:
    is_long_enough = len(word) > 2 or not word.isascii()
    return is_long_enough and word not in STOPWORDS and stem(word) not in _everyday_stems()


@cache
def _everyday_stems() -> frozenset[str]:
    return frozenset(map(stem, EVERYDAY | PLEASANTRIES))
