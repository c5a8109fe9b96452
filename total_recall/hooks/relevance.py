"""Whether a memory bears on a prompt, judged by the rare words that they share."""

import math
import re

from total_recall.search.terms import query_terms
from total_recall.text.words import STOPWORDS, stem

_SENTENCE_END = r"(?<=[.!?])\s+|(?<=[。！？])|\n+"
_WHOLE_CHARACTERS = 400


class Passage:
    def __init__(self, text: str, score: float) -> None:
        self.text, self.score = text, score


class Prompt:
    def __init__(self, text: str) -> None:
        sentences = [_terms(sentence) for sentence in re.split(_SENTENCE_END, text)]
        self.terms = list({stem(term): term for terms in sentences for term in terms}.values())
        self._sentences = [set(map(stem, terms)) for terms in sentences]
        self._weights: dict[str, float] = {}

    def weigh(self, holders: dict[str, int], size: int) -> None:
        self._weights = {
            stem(term): math.log((size + 1000) / (count + 5)) for term, count in holders.items()
        }

    def weight(self, term: str) -> float:
        return self._weights[stem(term)]

    def best_passage(self, text: str) -> Passage | None:
        parts = [text] if len(text) <= _WHOLE_CHARACTERS else re.split(_SENTENCE_END, text)
        score, part = max((self._score(part), part) for part in parts)
        return Passage(part, score) if score else None

    def _score(self, passage: str) -> float:
        stems, best = set(map(stem, _terms(passage))), 0.0
        for sentence in self._sentences:
            shared = sentence & stems
            weight = sum(self._weights[term] for term in shared)
            if len(shared) > 1 and weight >= 0.5 * sum(self._weights[term] for term in sentence):
                best = max(best, weight)
        return best


def _terms(text: str) -> list[str]:
    return [term for term in query_terms(text) if term not in STOPWORDS]
