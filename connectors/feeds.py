"""Announces new items of an RSS or Atom feed. They matter little unless a keyword matches."""

import re

from total_recall.ambient.sensors.connector import Poll, Source
from total_recall.ambient.sensors.feeds import Item, fetch_feed
from total_recall.core import limits
from total_recall.core.text.values import strings
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record
from total_recall.store.events.bus import Event

_ORDINARY, _MATCHING = 0.2, 0.6
# Beyond what the feed holds now, in case an item drops out and comes back.
_REMEMBERED = 1000


def poll(workspace: Workspace, source: Source, state: Record) -> Poll:
    feed = fetch_feed(workspace, source, state.get("conditions") or {})
    if feed is None:
        return Poll([], state)
    seen = dict.fromkeys(strings(state.get("seen")))
    items = {item.id: item for item in feed.items}
    unseen = [item for id, item in items.items() if id not in seen]
    # A feed that is new to us is mostly history.
    is_first = "seen" not in state
    events = {item.id: _event(workspace, source, item) for item in unseen}
    ranked = list(events) if is_first else sorted(events, key=lambda id: -events[id].importance)
    announced = ranked[: limits.FIRST_FEED_ENTRIES if is_first else limits.FEED_ENTRIES_PER_SWEEP]
    waiting = set() if is_first else set(ranked[limits.FEED_ENTRIES_PER_SWEEP :])
    gone = [id for id in seen if id not in items][:_REMEMBERED]
    state = {
        "seen": [*(id for id in items if id not in waiting), *gone],
        # While items wait, "not modified" is not the answer that we want.
        "conditions": {} if waiting else feed.conditions,
    }
    return Poll([events[id] for id in announced], state, [feed.problem] if feed.problem else [])


def _event(workspace: Workspace, source: Source, item: Item) -> Event:
    text = f"{item.title} {item.summary}".casefold()
    keywords = workspace.settings.connectors.feeds.keywords
    matches = any(_mentions(text, word.strip().casefold()) for word in keywords if word.strip())
    return Event(
        id=f"{source.name}-{item.id}",
        source="feeds",
        type="feed_item",
        timestamp=workspace.now(),
        importance=_MATCHING if matches else _ORDINARY,
        payload={"title": item.title, "link": item.link, "feed": source.label},
    )


def _mentions(text: str, keyword: str) -> bool:
    # ASCII bounds, since Chinese and Japanese put no spaces around a word.
    return bool(re.search(rf"(?<![a-z0-9]){re.escape(keyword)}(?:e?s)?(?![a-z0-9])", text))
