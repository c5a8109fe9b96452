"""Whether a memory bears on a prompt, judged by the rare words that they share."""

import math
import re

from total_recall.core.text.words import STOPWORDS, word_set
from total_recall.store.search.terms import query_terms, stems_of

_SENTENCE_END = r"(?<=[.!?])\s+|(?<=[。！？])|\n+"
# A longer memory is judged, and shown, by its best sentence.
_WHOLE_CHARACTERS = 400
# A small store says little about which words are rare, so it counts as part of a larger one.
_ASSUMED_DOCUMENTS = 1000
_ASSUMED_HOLDERS = 3
# What people say in a request, whatever it is about.
_EVERYDAY = STOPWORDS | word_set("""
    add ahead always ask back bad best better big bit call carry change check come continue
    different end explain find first fix get give go good great happen help idea keep know last
    like list little long look lot make maybe mean need new next now ok okay one part put right
    say see seem short show small start step sure take tell thank thanks thing things think three
    time today try two use used uses using want way well work write wrong yes
""")

# The shared words must be this much of a sentence of the prompt, by their rarity.
_SHARE_OF_SENTENCE = 0.38
# Just two of them must also be this much of the memory.
_SHARE_OF_MEMORY = 0.2
# They must be too rare to meet by chance, by a margin that grows with the number of sentences.
_MARGIN = 1.5
# One word is enough if a question asks about nothing else, and this few documents hold it.
_HOLDERS_OF_A_NAME = 5


class Passage:
    def __init__(self, text: str, score: float) -> None:
        self.text, self.score = text, score


class Prompt:
    def __init__(self, text: str) -> None:
        sentences = [_terms(sentence) for sentence in re.split(_SENTENCE_END, text)]
        every = [term for terms in sentences for term in terms]
        self._stems = dict(zip(every, stems_of(every), strict=True))
        self.terms = list({stem: term for term, stem in self._stems.items()}.values())
        self._sentences = [set(stems_of(terms)) for terms in sentences if len(terms) > 1]
        self._weights: dict[str, float] = {}
        self._chance = 0.0
        self._asks_one_thing = len(self.terms) == 1 and text.rstrip().endswith(("?", "？"))

    def weigh(self, holders: dict[str, int], size: int) -> None:
        """`holders` says how many of the `size` documents hold each term."""
        size += _ASSUMED_DOCUMENTS
        self._weights = {
            self._stems[term]: math.log(size / (count + _ASSUMED_HOLDERS))
            for term, count in holders.items()
        }
        # The weight at which one document in the store would share some words by chance.
        self._chance = math.log(size)
        self._asks_one_thing &= sum(holders.values()) <= _HOLDERS_OF_A_NAME

    def least_weight(self) -> float:
        """A document that shares less need not be read."""
        return 0 if self._asks_one_thing else self._chance

    def weight(self, term: str) -> float:
        return self._weights[self._stems[term]]

    def best_passage(self, text: str) -> Passage | None:
        parts = [text] if len(text) <= _WHOLE_CHARACTERS else re.split(_SENTENCE_END, text)
        score, part = max((self._score(part), part) for part in parts)
        return Passage(part, score) if score else None

    def _score(self, passage: str) -> float:
        """Zero unless it clears the bar."""
        stems = set(stems_of(_terms(passage)))
        if self._asks_one_thing:
            return self._total(self._weights.keys() & stems)
        least = self._chance + _MARGIN * (1 + math.log(len(self._sentences) or 1))
        least_shared = 2 if _SHARE_OF_MEMORY * len(stems) <= 2 else 3
        for sentence in self._sentences:
            shared = sentence & stems
            if len(shared) >= least_shared:
                bar = max(least, _SHARE_OF_SENTENCE * self._total(sentence))
                if self._total(shared) >= bar:
                    return self._total(self._weights.keys() & stems)
        return 0

    def _total(self, stems: set[str]) -> float:
        return sum(map(self._weights.__getitem__, stems))


def _terms(text: str) -> list[str]:
    return [term for term in query_terms(text) if term not in _EVERYDAY]
