"""What is worked out about a document when it is indexed, for ranking it later."""

import hashlib
from itertools import pairwise
from typing import NamedTuple

from total_recall.core.text.words import word_set, words
from total_recall.store.document import Document
from total_recall.store.notes.note import split_speaker

_TIME_WORDS = word_set("""
    yesterday today tonight tomorrow ago recently years months weeks
    monday tuesday wednesday thursday friday saturday sunday
    mondays tuesdays wednesdays thursdays fridays saturdays sundays
    january february march april june july august september october november december
""") | {str(year) for year in range(1900, 2100)}
_SPANS = word_set("night week weekend month year spring summer fall autumn winter")
_STEPS = word_set("last next this")


class Cues(NamedTuple):
    voice: str  # who speaks, as a question would name them
    words: int
    names_a_time: bool
    text_key: int  # under which its vectors are kept


def cues_of(document: Document, terms: list[str]) -> Cues:
    text, vocabulary = document.text, set(terms)
    speaker = split_speaker(text)[0] if document.kind == "observation" else document.speaker
    key = hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest()
    return Cues(
        voice=" ".join(words(speaker)),
        words=len(terms),
        names_a_time=_names_a_time(terms, vocabulary),
        text_key=int.from_bytes(key, signed=True),
    )


def _names_a_time(terms: list[str], vocabulary: set[str]) -> bool:
    if not _TIME_WORDS.isdisjoint(vocabulary):
        return True
    return not _SPANS.isdisjoint(vocabulary) and any(
        step in _STEPS and span in _SPANS for step, span in pairwise(terms)
    )
