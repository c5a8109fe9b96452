"""Keep one long or repetitive message from flooding the notes."""

from typing import NamedTuple

from total_recall.memory.engine.reading import Reading
from total_recall.memory.engine.verdicts import Verdict

# This many sentences cut from one pattern are filler or a listing, and one stands for all.
_SERIES = 4
_ALIKE = 0.6
_MOST_COMPARED = 40


class Kept(NamedTuple):
    place: int
    reading: Reading
    verdict: Verdict
    personal: bool


def thin(kept: list[Kept], limit: int) -> list[Kept]:
    """At most `limit` statements, in their order."""
    if len(kept) < 2:
        return kept
    distinct = list({item.reading.text: item for item in kept}.values())
    varied = _without_series(distinct) if len(distinct) >= _SERIES else distinct
    end = kept[-1].place

    def priority(item: Kept) -> tuple[bool, float, int]:
        # People put the point at the start or the end, and a correction last.
        corrects = "correction" in item.reading.cues and item.place == end
        return corrects, item.verdict.importance, -min(item.place, end - item.place)

    return sorted(sorted(varied, key=priority, reverse=True)[:limit], key=lambda item: item.place)


def _without_series(kept: list[Kept]) -> list[Kept]:
    patterns: list[tuple[set[str], list[Kept]]] = []
    for item in kept:
        words = {word for word in item.reading.tokens if not word.isdigit()}
        for pattern, members in patterns[-_MOST_COMPARED:]:
            if len(words & pattern) >= _ALIKE * len(words | pattern):
                members.append(item)
                break
        else:
            patterns.append((words, [item]))
    return [
        item
        for _, members in patterns
        for item in members
        if len(members) < _SERIES or item is members[0] or _must_stay(item)
    ]


def _must_stay(item: Kept) -> bool:
    return item.verdict.type == "rule" or "correction" in item.reading.cues
