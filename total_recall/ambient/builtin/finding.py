"""An insight that a rule draws from the agenda."""

from collections.abc import Sequence
from datetime import datetime

from total_recall.core.clock import stamp
from total_recall.store.events.agenda import MAIL, Thing
from total_recall.store.events.insights import Insight, insight_id

# The importance of a finding that should alert, and of one that is only worth knowing.
PRESSING = 0.9
WORTH_KNOWING = 0.75


def finding(
    topic: str,
    things: Sequence[Thing],
    content: str,
    now: datetime,
    *,
    importance: float,
    expires: datetime | None,
    alerts: bool = False,
    thread: str = "planning",
) -> Insight:
    """Its id stays the same until one of the things moves."""
    subjects = sorted(f"{thing.key} {thing.start and stamp(thing.start)}" for thing in things)
    return Insight(
        id=insight_id(topic, *subjects),
        timestamp=now,
        thread=thread,
        content=content,
        importance=importance,
        expires=expires,
        tags=(topic,),
        sources=tuple(thing.event_id for thing in things),
        routine=not alerts,
        about=tuple(thing.key for thing in things if thing.kind != MAIL),
        built_in=True,
    )
