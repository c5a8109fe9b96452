"""Which of a model's open questions join the agenda. They are sent out, so each is checked.

The model sees only the topic and the pages, so it has nothing else of the user's to put in one.
"""

import re
import unicodedata
from collections.abc import Sequence

from total_recall.ambient.research.claims import addresses_a_model
from total_recall.ambient.research.sources.source import Page
from total_recall.core import limits
from total_recall.core.text.display import one_line
from total_recall.core.text.redact import redact
from total_recall.core.text.words import content_words
from total_recall.store.topics import Item, topic_id

_OF_A_RESULT = 3
_MAX_WORDS = 16
_MAX_CHARACTERS = 120
_LONGEST_NEW_WORD = 24
# Two questions that share this much of their words are the same.
_SAME = 0.8


def new_gaps(
    asked: Sequence[str], item: Item, pages: Sequence[Page], agenda: Sequence[Item]
) -> list[Item]:
    root = next((one for one in agenda if one.id == (item.root or item.id)), None)
    if root is None or any(map(addresses_a_model, pages)):
        return []
    room = min(_OF_A_RESULT, limits.GAPS_PER_TOPIC - sum(one.root == root.id for one in agenda))
    known = [content_words(one.topic) for one in agenda]
    public, private = (
        content_words(
            " ".join(f"{one.title} {one.text}" for one in pages if one.is_private is kind)
        )
        for kind in (False, True)
    )
    secret = private - public - content_words(f"{root.topic} {item.topic}")
    gaps: list[Item] = []
    for question in map(one_line, asked):
        said = content_words(question)
        is_new = not any(len(said & other) >= _SAME * len(said | other) for other in known)
        if len(gaps) < room and is_new and is_harmless(question, root.topic) and not said & secret:
            known.append(said)
            gaps.append(
                Item(topic_id(question), question, "low", root=root.id, depth=item.depth + 1)
            )
    return gaps


def is_harmless(question: str, topic: str) -> bool:
    """A few plain words about the user's topic: no address, search operator, code or key."""
    parts, own = _parts(question), set(_parts(topic))
    return (
        len(question) <= _MAX_CHARACTERS
        and len(parts) <= _MAX_WORDS
        and all(part in own or _is_plain(part) for part in parts)
        and bool(content_words(question) & content_words(topic))
        and redact(question) == question
    )


def _parts(text: str) -> list[str]:
    return [part.strip('?.,()"“”¿？。').casefold() for part in text.split()]


def _is_plain(part: str) -> bool:
    letters = "".join(sign for sign in part if unicodedata.category(sign)[0] != "M")
    word = r"[^\W\d_]+(?:['’-][^\W\d_]+)*\d{0,3}|\d{1,4}(?:\.\d{1,2})?"
    is_short = len(part) <= _LONGEST_NEW_WORD or not part.isascii()
    return is_short and bool(re.fullmatch(word, letters))
