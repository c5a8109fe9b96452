"""Announces new items of an RSS or Atom feed. They matter little unless a keyword matches."""

import io
import re
from collections.abc import Mapping
from typing import Any, NamedTuple
from urllib.parse import urljoin, urlsplit

from total_recall.ambient.sensors.reading import clean, read_document, strip_html, unexpected
from total_recall.ambient.sensors.sources import Poll, Source
from total_recall.core import limits
from total_recall.core.errors import BadSetting
from total_recall.core.text.display import digest
from total_recall.core.text.values import strings
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record
from total_recall.store.events.bus import Event

_NOT_MODIFIED = 304
_CONDITIONS = {"etag": "If-None-Match", "last-modified": "If-Modified-Since"}

_ORDINARY, _MATCHING = 0.2, 0.6
# Beyond what the feed holds now, in case an item drops out and comes back.
_REMEMBERED = 1000


class Item(NamedTuple):
    id: str
    title: str
    link: str
    summary: str


def poll(workspace: Workspace, source: Source, state: Record) -> Poll:
    address = workspace.settings.connectors.feeds.urls.get(source.label)
    if not address:
        raise BadSetting("add a feed under connectors.feeds.urls, as `name: address`")
    response = read_document(workspace, source, address.reveal(), state.get("conditions") or {})
    if response.status == _NOT_MODIFIED:
        return Poll([], state)
    import feedparser  # slow to load

    # As a stream, because feedparser would take bare text for a file name or an address.
    parsed = feedparser.parse(io.BytesIO(response.body), response_headers=_typed(response.headers))
    if not parsed.get("version") or (parsed.bozo and not parsed.entries):
        raise unexpected(response.body, "an RSS or Atom feed")
    site = urlsplit(address.reveal())  # its path and login may be secret
    base = f"{site.scheme}://{site.netloc.rpartition('@')[2]}/" if site.netloc else ""
    items = [_item(entry, base) for entry in sorted(parsed.entries, key=_published, reverse=True)]
    fault = clean(parsed.get("bozo_exception"))
    problems = [f"the feed is malformed ({fault}); read what could be read"] if parsed.bozo else []
    seen = dict.fromkeys(strings(state.get("seen")))
    current = {item.id: item for item in items}
    events = {id: _event(workspace, source, one) for id, one in current.items() if id not in seen}
    if "seen" in state:
        ranked = sorted(events, key=lambda id: -events[id].importance)
        announced = ranked[: limits.FEED_ENTRIES_PER_SWEEP]
        waiting = set(ranked) - set(announced)
    else:  # a feed that is new to us is mostly history
        announced, waiting = list(events)[: limits.FIRST_FEED_ENTRIES], set()
    gone = [id for id in seen if id not in current][:_REMEMBERED]
    state = {
        "seen": [*(id for id in current if id not in waiting), *gone],
        # While items wait, "not modified" is not the answer that we want.
        "conditions": {} if waiting else _conditions(response.headers),
    }
    return Poll([events[id] for id in announced], state, problems)


def _conditions(headers: Mapping[str, str]) -> dict[str, str]:
    """The headers with which to ask whether the feed has changed since."""
    values = {ask: headers.get(name) for name, ask in _CONDITIONS.items()}
    return {ask: value for ask, value in values.items() if value and value.isascii()}


def _typed(headers: Mapping[str, str]) -> dict[str, str]:
    """Servers give feeds every type there is. Only the character set is worth keeping."""
    return {"content-type": "application/xml;" + headers.get("content-type", "").partition(";")[2]}


def _published(entry: Any) -> tuple[int, ...]:
    return tuple(entry.get("published_parsed") or dict(entry).get("updated_parsed") or ())


def _item(entry: Any, base: str) -> Item:
    title, summary = (_text(entry, part) for part in ("title", "summary"))
    link = entry.get("link", "")
    whole = urljoin(base, link) if re.match("/[^/]", link) else link
    return Item(
        id=digest(entry.get("id") or f"{link} {title or summary}"),
        title=clean(title or summary) or "(no title)",
        link=clean(whole, 1000) if re.match("(?i)https?://", whole) else "",
        summary=clean(summary, 2000),
    )


def _text(entry: Any, part: str) -> str:
    text = str(entry.get(part, ""))
    is_plain = entry.get(f"{part}_detail", {}).get("type") == "text/plain"
    return text if is_plain else strip_html(text)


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
