"""The services that can be searched, each asked within its limits from one run to the next."""

import io
import math
import re
import time
from collections.abc import Callable, Mapping
from datetime import timedelta
from typing import NamedTuple, NoReturn
from urllib.parse import quote, urljoin

from total_recall.agents.turns import records_at, text_at
from total_recall.ambient.rumination.tools import search_command
from total_recall.core import limits
from total_recall.core.errors import Failure
from total_recall.core.outside.http import RequestFailed, Response, send
from total_recall.core.outside.programs import run_program
from total_recall.core.text.display import one_line
from total_recall.core.text.values import number
from total_recall.core.text.words import STOPWORDS
from total_recall.core.version import __version__
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import Record, read_json

_WIKIPEDIA, _DUCKDUCKGO, _SEARXNG = "Wikipedia", "DuckDuckGo", "SearXNG"
_BRAVE, _SCRIPT, _ARXIV = "Brave", "your search script", "arXiv"

# So many requests in so many seconds. Wikipedia's is what it grants a client that gives no contact.
_RATES = {_WIKIPEDIA: (10, 60), _ARXIV: (1, 3)}
_USUAL_RATE = (1, 1)
# After a 429 that does not say for how long.
_USUAL_PAUSE_SECONDS = 600
_LONGEST_PAUSE_SECONDS = 31 * 86400

_MAX_WORDS = 40
_ARTICLES = 2
_PAPERS = 3
_TERMS = 6
_SCRIPT_SECONDS = 20
_LINK = r"""https?://(?:[^\s"'<>()\[\]\\]|\([^\s()]*\))+(?<![.,;:])"""


class Page(NamedTuple):
    """Without text, it is a link that is still to be fetched."""

    url: str
    title: str = ""
    text: str = ""
    # It came from a host that the user allowed, so its words may be theirs.
    is_private: bool = False


class Client:
    """Keeps to each service's rate and pauses. Only the stage uses it, and that runs alone."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.settings = workspace.settings.research
        contact = quote(one_line(self.settings.contact), safe="@:/+ ") or "personal research notes"
        self.headers = {"User-Agent": f"total-recall/{__version__} ({contact})"}
        self._path = workspace.paths.state / "research-pace.json"
        saved = read_json(self._path).items()
        self._services = {name: state for name, state in saved if isinstance(state, dict)}

    def get(self, service: str, url: str, params: Record, **headers: str) -> Response:
        """It follows no redirect, which could carry a key or a topic to somebody else."""
        self.take_turn(service)
        options: Record = {"params": params, "headers": self.headers | headers}
        try:
            return send(
                service, "GET", url, max_bytes=limits.SEARCH_ANSWER_BYTES, redirects=0, **options
            )
        except RequestFailed as error:
            self.obey(service, error)
            raise

    def obey(self, service: str, error: RequestFailed) -> None:
        if error.retry_after is not None:
            self.pause(service, error.retry_after)
        elif error.response and error.response.status == 429:
            self.pause(service, _USUAL_PAUSE_SECONDS)

    def back_off(self, service: str) -> NoReturn:
        """For a service that has its own way to say 429."""
        self.pause(service, _USUAL_PAUSE_SECONDS)
        raise Failure(f"{service} asks for fewer requests")

    def take_turn(self, service: str) -> None:
        """Wait until a request is due. It is counted before it is sent, in case we die."""
        self.check_pause(service)
        requests, seconds = _RATES.get(service, _USUAL_RATE)
        asked = self._services.get(service, {}).get("asked")
        times = [_amount(one) for one in asked] if isinstance(asked, list) else []
        if len(times) >= requests:
            due = times[-requests] + seconds
            time.sleep(min(max(due - self._now(), 0), seconds))
        count, times = self.used_this_month(service) + 1, [*times, self._now()]
        self._save(service, asked=times[-requests:], month=self._month(), count=count)

    def used_this_month(self, service: str) -> int:
        state = self._services.get(service, {})
        return int(_amount(state.get("count"))) if state.get("month") == self._month() else 0

    def pause(self, service: str, seconds: float) -> None:
        self._save(service, paused_until=self._now() + min(seconds, _LONGEST_PAUSE_SECONDS))

    def check_pause(self, service: str) -> None:
        left = _amount(self._services.get(service, {}).get("paused_until")) - self._now()
        if left > 0:
            end = self.workspace.now() + timedelta(seconds=min(left, _LONGEST_PAUSE_SECONDS))
            until = f"{end.astimezone(self.workspace.zone):%Y-%m-%d %H:%M}"
            raise Failure(f"{service} asked for a pause until {until}")

    def _save(self, service: str, **changes: object) -> None:
        self._services[service] = self._services.get(service, {}) | changes
        plan = Plan()
        plan.write_json(self._path, self._services)
        self.workspace.commit(plan)

    def _now(self) -> float:
        return self.workspace.now().timestamp()

    def _month(self) -> str:
        return f"{self.workspace.now():%Y-%m}"


def _amount(value: object) -> float:
    return number(value, 0, math.inf, 0)


def plain_query(topic: str) -> str:
    """Without the signs that a search engine takes for a command, such as !bang or -word."""
    words = (re.sub(r"^[!:<+-]+|!+$", "", word) for word in topic.split())
    return " ".join([word for word in words if word][:_MAX_WORDS])


def keywords(topic: str) -> list[str]:
    """For the services that find only what has every word of a query."""
    words = re.sub(r"""[][(){}"“”?!,;:*~\\|]""", " ", topic).split()
    bare = [word.strip(".-'") for word in words if any(map(str.isalnum, word))]
    return [word for word in bare if word.casefold() not in STOPWORDS] or bare


def json_object(service: str, response: Response) -> Record:
    answer = response.json()
    if not isinstance(answer, dict):
        raise Failure(f"{service} sent no JSON; check research.{service.lower()}.url")
    return answer


def _wikipedia(client: Client, topic: str) -> list[Page]:
    """Wikipedia's best articles on a topic, as plain text."""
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
    answer = json_object(_WIKIPEDIA, client.get(_WIKIPEDIA, client.settings.wikipedia.url, params))
    if isinstance(error := answer.get("error"), dict):  # it comes with status 200
        raise Failure(f"{_WIKIPEDIA} answered with the error {text_at(error, 'code')[:60]!r}")
    return answer


def _duckduckgo(client: Client, topic: str) -> list[Page]:
    """DuckDuckGo's instant answer: one abstract for a well-known subject, and no links."""
    params = {"q": plain_query(topic), "format": "json", "no_html": 1, "skip_disambig": 1}
    response = client.get(_DUCKDUCKGO, client.settings.duckduckgo.url, params)
    if response.status == 202 and response.json() is None:
        client.back_off(_DUCKDUCKGO)
    answer = json_object(_DUCKDUCKGO, response) if response.body.strip() else {}
    url, title, text = (text_at(answer, key) for key in ("AbstractURL", "Heading", "AbstractText"))
    return [Page(url, title, text)] if text else []


def _searxng(client: Client, topic: str) -> list[Page]:
    """Links from a SearXNG instance."""
    url = client.settings.searxng.url.strip().rstrip("/").removesuffix("/search") + "/search"
    try:
        response = client.get(_SEARXNG, url, {"q": plain_query(topic), "format": "json"})
    except RequestFailed as error:
        if error.response and error.response.status == 403:
            raise Failure(f"{_SEARXNG} refuses JSON; add it to search.formats there") from None
        raise
    answer = json_object(_SEARXNG, response)
    results = records_at(answer, "results")
    if not results and answer.get("unresponsive_engines"):
        raise Failure(f"{_SEARXNG} got no answer from its engines")
    return [Page(text_at(result, "url"), text_at(result, "title")) for result in results]


def _brave(client: Client, topic: str) -> list[Page]:
    """Links from Brave's web search, which bills each request."""
    settings = client.settings.brave
    if client.used_this_month(_BRAVE) >= settings.monthly_requests:
        raise Failure(f"{_BRAVE} rests until next month, or raise research.brave.monthly_requests")
    headers = {"Accept": "application/json", "X-Subscription-Token": settings.api_key.reveal()}
    params = {"q": plain_query(topic), "count": 10, "result_filter": "web"}
    response = client.get(_BRAVE, settings.url, params, **headers)
    limit, remaining, reset = (
        _monthly(response.headers, name) for name in ("limit", "remaining", "reset")
    )
    if limit > 0 and remaining == 0:  # a limit of 0 means that there is none
        client.pause(_BRAVE, reset)
    results = records_at(json_object(_BRAVE, response), "web", "results")
    return [Page(text_at(result, "url"), text_at(result, "title")) for result in results]


def _monthly(headers: Mapping[str, str], name: str) -> float:
    """Each header has a value for this second, then one for this month."""
    return number(headers.get(f"x-ratelimit-{name}", "").partition(",")[2], 0, 10**9, -1)


def _script(client: Client, topic: str) -> list[Page]:
    """The links that the user's own search script prints: the `web_search` of the look-ups."""
    workspace = client.workspace
    client.take_turn(_SCRIPT)
    command = [*search_command(workspace), plain_query(topic)]
    output = run_program(
        command, workspace.variables, seconds=_SCRIPT_SECONDS, folder=workspace.root
    )
    return [Page(url) for url in re.findall(_LINK, output)]


def _arxiv(client: Client, topic: str) -> list[Page]:
    """The abstracts of the papers on arXiv that best match a topic."""
    import feedparser  # slow to load

    query = " AND ".join(f'all:"{word}"' for word in keywords(topic)[:_TERMS])
    params = {"search_query": query, "max_results": _PAPERS, "sortBy": "relevance"}
    body = client.get(_ARXIV, client.settings.arxiv.url, params).body
    if body.strip().lower().startswith(b"rate exceeded"):  # it can come with status 200
        client.back_off(_ARXIV)
    # As a stream, because feedparser would take bare text for a file name or an address.
    feed = feedparser.parse(io.BytesIO(body))
    if not feed.get("version"):
        raise Failure(f"{_ARXIV} sent no Atom feed; check research.arxiv.url")
    if not feed.entries and feed.feed.get("opensearch_totalresults", "0") != "0":
        raise Failure(f"{_ARXIV} sent an empty page of results, as it sometimes does")
    return [
        Page(entry.get("id", ""), entry.get("title", ""), one_line(entry["summary"]))
        for entry in feed.entries[:_PAPERS]
        if entry.get("summary") and "/api/errors" not in entry.get("id", "")
    ]


class Source(NamedTuple):
    name: str
    # Raises a Failure if its service gave no answer.
    search: Callable[[Client, str], list[Page]]


def enabled_sources(workspace: Workspace) -> list[Source]:
    settings = workspace.settings.research
    script = workspace.settings.ambient_actions.tool_settings.web_search
    switches = {
        Source(_WIKIPEDIA, _wikipedia): settings.wikipedia.enabled,
        Source(_DUCKDUCKGO, _duckduckgo): settings.duckduckgo.enabled,
        Source(_SEARXNG, _searxng): settings.searxng.url,
        Source(_BRAVE, _brave): settings.brave.api_key,
        Source(_SCRIPT, _script): script.enabled and search_command(workspace),
        Source(_ARXIV, _arxiv): settings.arxiv.enabled,
    }
    return [source for source, is_on in switches.items() if is_on]
