"""The abstracts of the papers on arXiv that best match a topic."""

import io

from total_recall.ambient.research.pace import Rate
from total_recall.ambient.research.sources.source import Client, Page, keywords
from total_recall.core.errors import Failure
from total_recall.core.text.display import one_line
from total_recall.core.workspace.home import Workspace

NAME = "arXiv"

_RATE = Rate(1, 3)
_PAPERS = 3
_TERMS = 6


def is_on(workspace: Workspace) -> bool:
    return workspace.settings.research.arxiv.enabled


def search(client: Client, topic: str) -> list[Page]:
    import feedparser  # slow to load

    query = " AND ".join(f'all:"{word}"' for word in keywords(topic)[:_TERMS])
    params = {"search_query": query, "max_results": _PAPERS, "sortBy": "relevance"}
    body = client.get(NAME, _RATE, client.settings.arxiv.url, params).body
    # As a stream, because feedparser would take bare text for a file name or an address.
    feed = feedparser.parse(io.BytesIO(body))
    if not feed.get("version"):
        raise Failure(f"{NAME} sent no Atom feed; check research.arxiv.url")
    if not feed.entries and feed.feed.get("opensearch_totalresults", "0") != "0":
        raise Failure(f"{NAME} sent an empty page of results, as it sometimes does")
    return [
        Page(entry.get("id", ""), entry.get("title", ""), one_line(entry["summary"]))
        for entry in feed.entries[:_PAPERS]
        if entry.get("summary") and "/api/errors" not in entry.get("id", "")
    ]
