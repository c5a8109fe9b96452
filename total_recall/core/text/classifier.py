"""A linear classifier over named features. `training/` has its examples, and fits its weights."""

import math
import os
import struct
from collections.abc import Collection, Sequence
from functools import cache, cached_property
from typing import Any

WEIGHTS = os.path.join(os.path.dirname(__file__), "weights")
# Weights are written as whole numbers, in these parts of one.
PARTS = 50

Chances = dict[str, float]


class Classifier:
    """Its file has a feature and a weight for each label on a line, after one with the labels."""

    def __init__(self, name: str) -> None:
        with open(os.path.join(WEIGHTS, f"{name}.tsv"), encoding="utf-8") as file:
            self.trained_on, labels = next(file).rstrip("\n").split("\t")
            self.labels = labels.split()
            # Few rows are ever needed, so they are parsed when they are.
            self._rows = dict(line.split("\t") for line in file)
        self._places = {label: place for place, label in enumerate(self.labels)}
        self._fields = struct.Struct(f"<{len(self.labels)}i")
        self._signs = int.from_bytes(b"\0\0\0\x80" * len(self.labels), "little")
        self._packed = cache(self._pack)

    def _row(self, feature: str) -> list[int]:
        return list(map(int, self._rows[feature].split()))

    def _pack(self, feature: str) -> int:
        """A row as one number with 32 bits for each label, so that one addition adds two rows."""
        return sum(weight << 32 * place for place, weight in enumerate(self._row(feature)))

    @cached_property
    def matrix(self) -> Any:
        """For one whose features are the places of a vector."""
        import numpy

        return numpy.array(list(map(self._row, self._rows))) / PARTS

    def scores(self, features: Collection[str]) -> list[float]:
        """A word that it does not know still counts, so strange text gets mild scores."""
        total = sum(map(self._packed, self._rows.keys() & features), self._signs) ^ self._signs
        scale = PARTS * math.sqrt(len(features))
        sums = self._fields.unpack(total.to_bytes(self._fields.size, "little"))
        return [one / scale for one in sums]

    def chances(self, scores: Sequence[float], among: Sequence[str] = ()) -> Chances:
        labels = among or self.labels
        odds = [math.exp(scores[self._places[label]]) for label in labels]
        whole = sum(odds)
        return {label: odd / whole for label, odd in zip(labels, odds, strict=True)}


load_classifier = cache(Classifier)


def blend(by_words: Any, by_meaning: Any, share: float = 0.7) -> Any:
    """They are trained apart. The shares are those that did best in cross-validation."""
    return 0.8 * (by_words + share * by_meaning)


def likeliest(chances: Chances) -> str:
    return max(chances, key=chances.__getitem__)
