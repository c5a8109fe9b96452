"""Chooses the parts of pages that bear on a topic."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from total_recall.ambient.research.sources.source import Page
from total_recall.core.text.display import count_tokens, one_line
from total_recall.core.text.sentences import split_block
from total_recall.core.text.words import content_words

_CHARACTERS = 500
_LONGEST_SENTENCE = 1000
_LEAST_WORDS = 4


class Passage(NamedTuple):
    page: Page
    # Its place among the passages of its page.
    place: int
    text: str
    # The share of the topic's words that it has.
    coverage: float


def sentences_of(page: Page) -> list[str]:
    return [sentence for line in page.text.split("\n") for sentence in split_block(one_line(line))]


def best_passages(topic: str, pages: Sequence[Page]) -> list[Passage]:
    """Best first, with pages taking turns. A page without a word of the topic gives none."""
    wanted = content_words(topic)
    texts = {page: {text: content_words(text) for text in _passages(page)} for page in pages}
    spread = Counter(word for held in texts.values() for one in held.values() for word in one)
    ranked = []
    for page, held in texts.items():
        # A rare word of the topic says more than one that is everywhere.
        scores = {
            Passage(page, place, text, len(words & wanted) / max(len(wanted), 1)): sum(
                1 / math.log(1 + spread[word]) for word in words & wanted
            )
            for place, (text, words) in enumerate(held.items())
        }
        if any(scores.values()) or wanted & content_words(page.title) or not wanted:
            best = sorted(scores, key=lambda passage: -scores[passage])
            ranked += [(not scores[one], turn, -scores[one], one) for turn, one in enumerate(best)]
    return [passage for *_, passage in sorted(ranked, key=lambda entry: entry[:3])]


def within(tokens: int, passages: Sequence[Passage]) -> dict[Page, list[Passage]]:
    """As many as fit, by page and in the order of reading."""
    chosen: dict[Page, list[Passage]] = {}
    for passage in passages:
        heading = "" if passage.page in chosen else f"{passage.page.title} {' ' * 40}"
        if (cost := count_tokens(f"{heading}{passage.text} ")) <= tokens:
            tokens -= cost
            chosen.setdefault(passage.page, []).append(passage)
    return {page: sorted(own, key=lambda one: one.place) for page, own in chosen.items()}


def _passages(page: Page) -> Iterator[str]:
    """Whole sentences of one paragraph. Headings and menus are too short to count."""
    for line in page.text.split("\n"):
        runs = [""]
        for sentence in split_block(one_line(line)):
            if len(runs[-1]) + len(sentence) > _CHARACTERS:
                runs.append("")
            runs[-1] = f"{runs[-1]} {sentence}".lstrip()
        for run in runs:
            if len(run) <= _LONGEST_SENTENCE and len(content_words(run)) >= _LEAST_WORDS:
                yield run
