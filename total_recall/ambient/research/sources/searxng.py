"""Links from a SearXNG instance."""

from total_recall.ambient.research.pace import Rate
from total_recall.ambient.research.sources.source import (
    Client,
    Page,
    json_object,
    plain_query,
    records_at,
    text_at,
)
from total_recall.core.errors import Failure
from total_recall.core.outside.http import RequestFailed
from total_recall.core.workspace.home import Workspace

NAME = "SearXNG"

_RATE = Rate(1, 1)


def is_on(workspace: Workspace) -> bool:
    return bool(workspace.settings.research.searxng.url)


def search(client: Client, topic: str) -> list[Page]:
    url = client.settings.searxng.url.strip().rstrip("/").removesuffix("/search") + "/search"
    try:
        response = client.get(NAME, _RATE, url, {"q": plain_query(topic), "format": "json"})
    except RequestFailed as error:
        if error.response and error.response.status == 403:
            raise Failure(f"{NAME} refuses JSON; add it to search.formats there") from None
        raise
    answer = json_object(NAME, response)
    results = records_at(answer, "results")
    if not results and answer.get("unresponsive_engines"):
        raise Failure(f"{NAME} got no answer from its engines")
    return [Page(text_at(result, "url"), text_at(result, "title")) for result in results]
