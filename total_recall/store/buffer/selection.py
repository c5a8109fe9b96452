"""Chooses the insights for the buffer."""

import math
from collections import Counter
from collections.abc import Iterable
from datetime import datetime, timedelta

from total_recall.core import limits
from total_recall.store.events.insights import Insight

_DECAY_HOURS = 24
_SOON = timedelta(hours=4)
_SOON_BONUS = 0.2
_PER_TAG = 2


def hours_since(moment: datetime, now: datetime) -> float:
    return max(0, (now - moment).total_seconds() / 3600)


def score(insight: Insight, now: datetime) -> float:
    decayed = insight.importance * math.exp(-hours_since(insight.timestamp, now) / _DECAY_HOURS)
    return round(decayed + _SOON_BONUS * insight.expires_within(_SOON, now), 4)


def select(insights: Iterable[Insight], now: datetime) -> list[Insight]:
    """The best first: one per thread and primary tag, and two per primary tag.

    That keeps a model from saying one thing five ways. Built-in insights are each about a
    different thing, so a pressing one is exempt, and the others may take places that stay free.
    """
    ranked = sorted(insights, key=lambda insight: -score(insight, now))
    chosen: set[int] = set()
    pairs: set[tuple[str, str]] = set()
    per_tag: Counter[str] = Counter()
    for rank, insight in enumerate(ranked):
        tag = insight.tags[0].lower() if insight.tags else "general"
        is_varied = (insight.thread, tag) not in pairs and per_tag[tag] < _PER_TAG
        if len(chosen) < limits.BUFFER_PLACES and (is_varied or _is_pressing(insight, now)):
            chosen.add(rank)
            pairs.add((insight.thread, tag))
            per_tag[tag] += 1
    spare = [rank for rank, insight in enumerate(ranked) if insight.built_in and rank not in chosen]
    return [
        ranked[rank] for rank in sorted([*chosen, *spare[: limits.BUFFER_PLACES - len(chosen)]])
    ]


def _is_pressing(insight: Insight, now: datetime) -> bool:
    is_close = insight.urgent or insight.expires_within(_SOON, now)
    return insight.built_in and is_close and not insight.routine
