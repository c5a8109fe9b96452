"""A linear classifier over named features. `training/` has its examples, and fits its weights."""

import math
import os
from collections.abc import Collection, Iterable, Sequence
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
        self.row = cache(self._row)

    def _row(self, feature: str) -> list[int]:
        return list(map(int, self._rows[feature].split()))

    @cached_property
    def matrix(self) -> Any:
        """For one whose features are the places of a vector."""
        import numpy

        return numpy.array(list(map(self._row, self._rows))) / PARTS

    def scores(self, features: Collection[str]) -> list[float]:
        """A word that it does not know still counts, so strange text gets mild scores."""
        rows = map(self.row, self._rows.keys() & features)
        scale = PARTS * math.sqrt(len(features))
        return [sum(column) / scale for column in zip(*rows, strict=True)]

    def chances(self, scores: Sequence[float], among: Iterable[str] = ()) -> Chances:
        by_label = dict(zip(self.labels, scores, strict=True))
        odds = {label: math.exp(by_label[label]) for label in among or self.labels}
        whole = sum(odds.values())
        return {label: odd / whole for label, odd in odds.items()}


load_classifier = cache(Classifier)


def blend(by_words: Any, by_meaning: Any, share: float = 0.7) -> Any:
    """They are trained apart. The shares are those that did best in cross-validation."""
    return 0.8 * (by_words + share * by_meaning)


def likeliest(chances: Chances) -> str:
    return max(chances, key=chances.__getitem__)
