"""Links from Brave's web search, which bills each request."""

from collections.abc import Mapping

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
from total_recall.core.text.values import number
from total_recall.core.workspace.home import Workspace

NAME = "Brave"

_RATE = Rate(1, 1)


def is_on(workspace: Workspace) -> bool:
    return bool(workspace.settings.research.brave.api_key)


def search(client: Client, topic: str) -> list[Page]:
    settings = client.settings.brave
    if client.pace.used_this_month(NAME) >= settings.monthly_requests:
        raise Failure(f"{NAME} rests until next month, or raise research.brave.monthly_requests")
    headers = {"Accept": "application/json", "X-Subscription-Token": settings.api_key.reveal()}
    params = {"q": plain_query(topic), "count": 10, "result_filter": "web"}
    response = client.get(NAME, _RATE, settings.url, params, **headers)
    limit, remaining, reset = (
        _monthly(response.headers, name) for name in ("limit", "remaining", "reset")
    )
    if limit > 0 and remaining == 0:  # a limit of 0 means that there is none
        client.pace.pause(NAME, reset)
    results = records_at(json_object(NAME, response), "web", "results")
    return [Page(text_at(result, "url"), text_at(result, "title")) for result in results]


def _monthly(headers: Mapping[str, str], name: str) -> float:
    """Each header has a value for this second, then one for this month."""
    return number(headers.get(f"x-ratelimit-{name}", "").partition(",")[2], 0, 10**9, -1)
