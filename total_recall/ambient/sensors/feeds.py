"""Reads an RSS or Atom feed."""

import io
import re
from collections.abc import Mapping
from typing import Any, NamedTuple
from urllib.parse import urljoin, urlsplit

from total_recall.ambient.sensors.connector import Source
from total_recall.ambient.sensors.reading import clean, read_document, strip_html, unexpected
from total_recall.core.errors import BadSetting
from total_recall.core.text.display import digest
from total_recall.core.workspace.home import Workspace

_NOT_MODIFIED = 304
_CONDITIONS = {"etag": "If-None-Match", "last-modified": "If-Modified-Since"}


class Item(NamedTuple):
    id: str
    title: str
    link: str
    summary: str


class Feed(NamedTuple):
    # Newest first.
    items: list[Item]
    # The headers with which to ask whether it has changed since.
    conditions: dict[str, str]
    problem: str


def fetch_feed(workspace: Workspace, source: Source, conditions: Mapping[str, str]) -> Feed | None:
    """None if it has not changed."""
    address = workspace.settings.connectors.feeds.urls.get(source.label)
    if not address:
        raise BadSetting("add a feed under connectors.feeds.urls, as `name: address`")
    response = read_document(workspace, source, address.reveal(), conditions)
    if response.status == _NOT_MODIFIED:
        return None
    import feedparser  # slow to load

    # As a stream, because feedparser would take bare text for a file name or an address.
    parsed = feedparser.parse(io.BytesIO(response.body), response_headers=_typed(response.headers))
    if not parsed.get("version") or (parsed.bozo and not parsed.entries):
        raise unexpected(response.body, "an RSS or Atom feed")
    site = urlsplit(address.reveal())  # its path and login may be secret
    base = f"{site.scheme}://{site.netloc.rpartition('@')[2]}/" if site.netloc else ""
    entries = sorted(parsed.entries, key=_published, reverse=True)
    conditions = {
        ask: value
        for name, ask in _CONDITIONS.items()
        if (value := response.headers.get(name)) and value.isascii()
    }
    problem = ""
    if parsed.bozo:
        problem = f"the feed is malformed ({clean(parsed.bozo_exception)}); read what could be read"
    return Feed([_item(entry, base) for entry in entries], conditions, problem)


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
