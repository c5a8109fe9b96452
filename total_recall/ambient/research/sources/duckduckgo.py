"""DuckDuckGo's instant answer: one abstract for a well-known subject, and no links."""

from total_recall.ambient.research.pace import Rate
from total_recall.ambient.research.sources.source import (
    Client,
    Page,
    json_object,
    plain_query,
    text_at,
)
from total_recall.core.errors import Failure
from total_recall.core.workspace.home import Workspace

NAME = "DuckDuckGo"

_RATE = Rate(1, 1)
_PAUSE_SECONDS = 600


def is_on(workspace: Workspace) -> bool:
    return workspace.settings.research.duckduckgo.enabled


def search(client: Client, topic: str) -> list[Page]:
    params = {"q": plain_query(topic), "format": "json", "no_html": 1, "skip_disambig": 1}
    response = client.get(NAME, _RATE, client.settings.duckduckgo.url, params)
    if response.status == 202 and response.json() is None:  # its way to say 429
        client.pace.pause(NAME, _PAUSE_SECONDS)
        raise Failure(f"{NAME} asks for fewer requests")
    answer = json_object(NAME, response) if response.body.strip() else {}
    url, title, text = (text_at(answer, key) for key in ("AbstractURL", "Heading", "AbstractText"))
    return [Page(url, title, text)] if text else []
