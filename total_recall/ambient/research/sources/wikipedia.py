"""Wikipedia's best articles on a topic, as plain text."""

from urllib.parse import quote, urljoin

from total_recall.ambient.research.pace import Rate
from total_recall.ambient.research.sources.source import (
    Client,
    Page,
    json_object,
    keywords,
    records_at,
    text_at,
)
from total_recall.core.errors import Failure
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record

NAME = "Wikipedia"

# What it grants a client that gives no contact.
_RATE = Rate(10, 60)
_ARTICLES = 2


def is_on(workspace: Workspace) -> bool:
    return workspace.settings.research.wikipedia.enabled


def search(client: Client, topic: str) -> list[Page]:
    found = _query(client, list="search", srsearch=" ".join(keywords(topic)), srlimit=_ARTICLES)
    titles = [text_at(hit, "title") for hit in records_at(found, "query", "search")]
    return [page for title in titles[:_ARTICLES] for page in _article(client, title)]


def _article(client: Client, title: str) -> list[Page]:
    """The API gives only one whole article a request."""
    found = _query(client, prop="extracts", titles=title, explaintext=1, exsectionformat="plain")
    url = urljoin(client.settings.wikipedia.url, f"/wiki/{quote(title.replace(' ', '_'), '()/:,')}")
    texts = (text_at(page, "extract") for page in records_at(found, "query", "pages"))
    return [Page(url, title, text) for text in texts if text]


def _query(client: Client, **params: object) -> Record:
    params |= {"action": "query", "format": "json", "formatversion": 2}
    answer = json_object(NAME, client.get(NAME, _RATE, client.settings.wikipedia.url, params))
    if isinstance(error := answer.get("error"), dict):  # it comes with status 200
        raise Failure(f"{NAME} answered with the error {text_at(error, 'code')[:60]!r}")
    return answer
