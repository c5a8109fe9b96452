"""An insight from a single event, with no model."""

from collections import Counter
from collections.abc import Collection
from datetime import datetime
from pathlib import Path

from total_recall.core import limits
from total_recall.core.clock import stamp
from total_recall.core.text.display import counted, one_line, shorten
from total_recall.core.text.values import strings
from total_recall.core.workspace.home import Layout
from total_recall.store.events.agenda import key_of
from total_recall.store.events.bus import Event
from total_recall.store.events.insights import Insight, insight_id

_NOTABLE = 0.5


def event_insight(event: Event, now: datetime) -> Insight:
    sender = shorten(one_line(str(event.payload.get("from") or "")), 80)
    prefix = f"From {sender}: " if sender else ""
    if event.type == "event_cancelled":
        prefix = "Cancelled: "
    key = key_of(event)
    # An id may be used again, as for a backup that fails on Monday and on Thursday.
    occasion = stamp(event.expires_at or event.timestamp)
    return Insight(
        id=insight_id(event.source, event.id, event.title, occasion),
        timestamp=now,
        thread="planning" if event.expires_at else "observation",
        content=f"{prefix}{event.title}",
        importance=event.importance,
        expires=event.expires_at,
        tags=(*strings(event.payload.get("tags"))[:3], event.source),
        sources=(event.id,),
        urgent=event.marked_urgent,
        routine=bool(key) and not event.marked_urgent,
        about=(key,) if key else (),
        built_in=True,
    )


def notable_insights(events: Collection[Event], now: datetime) -> list[Insight]:
    """`events` are in order of importance."""
    notable = [
        event
        for event in events
        if (event.importance >= _NOTABLE or event.marked_urgent)
        and (event.expires_at is None or event.expires_at > now)
    ]
    insights = [event_insight(event, now) for event in notable[: limits.BUILT_IN_INSIGHTS]]
    if rest := notable[limits.BUILT_IN_INSIGHTS :]:
        sources = Counter(event.source for event in rest).most_common(3)
        content = (
            f"{counted(len(rest), 'more notable event')} arrived at once, mostly from "
            f"{', '.join(source for source, _ in sources)}. They are on the bus."
        )
        id = insight_id("flood", rest[0].id, rest[-1].id)
        insights.append(Insight(id, now, "reasoning", content, rest[0].importance, tags=("flood",)))
    return insights


def is_own_echo(event: Event, paths: Layout) -> bool:
    """Filewatch saw a memory file change. Rumination reads those files anyway."""
    if event.source != "filewatch":
        return False
    path = Path(str(event.payload.get("path") or event.payload.get("file")))
    folders = (paths.memory, paths.rumination, paths.logs)
    names = (paths.observations.name, paths.favorites.name, paths.buffer.name)
    return path.name in names or any(map(path.is_relative_to, folders))
