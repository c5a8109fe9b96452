"""Arithmetic on the scores of documents."""

from collections.abc import Iterable

# By each document's number in the index.
Scores = dict[int, float]


def summed(parts: Iterable[Scores]) -> Scores:
    totals: Scores = {}
    for scores in parts:
        shared = {
            number: totals[number] + scores[number] for number in totals.keys() & scores.keys()
        }
        totals |= scores
        totals |= shared
    return totals


def scaled(scores: Scores) -> Scores:
    """So that the best is 1."""
    top = max(scores.values(), default=0) or 1
    return {number: score / top for number, score in scores.items()}


def best(scores: Scores, count: int) -> list[int]:
    """Of two equals, the one indexed later comes first."""
    return sorted(sorted(scores, reverse=True), key=scores.__getitem__, reverse=True)[:count]
