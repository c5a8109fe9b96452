"""Asks every source about a topic, and fetches the pages that they point to through the guard."""

import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, zip_longest
from urllib.parse import quote

import webencodings

from total_recall.ambient.research.sources import Client, Page, Source
from total_recall.ambient.sensors.reading import clean
from total_recall.core import limits
from total_recall.core.errors import Failure
from total_recall.core.outside.guard import GuardedTransport, Refused
from total_recall.core.outside.http import BadAnswer, Deadline, Job, RequestFailed, Response, send
from total_recall.core.text.redact import redact, storable
from total_recall.core.workspace.home import Workspace

SECONDS = 20

_TYPES = ("text/html", "application/xhtml+xml", "text/plain", "text/markdown")
# On a short page, trafilatura would fall back on these.
_NOT_TEXT = "//nav | //footer | //*[@hidden]"
_CHARSET = r"""(?i)(?:charset|<\?xml[^>]*encoding)\s*=\s*["']?([\w.:-]+)"""

_MAX_URL = 1000


def fetch_page(client: Client, link: Page) -> Page:
    guard = GuardedTransport(client.settings.allow_hosts)
    response = send(
        "it",
        "GET",
        link.url,
        seconds=SECONDS,
        max_bytes=limits.WEB_PAGE_BYTES,
        redirects=limits.REDIRECTS,
        types=_TYPES,
        transport=guard,
        headers=client.headers | {"Accept": ", ".join(_TYPES)},
    )
    text = _decoded(response)
    is_markup = "html" in response.headers.get("content-type", "").lower()
    text = _main_text(text) if is_markup else re.sub(r"(?<=\S)\r?\n(?=\w)", " ", text)
    if not text.strip():
        raise BadAnswer("it has no text that can be read without a browser")
    return Page(response.url, link.title, text, guard.used_exception)


def _main_text(markup: str) -> str:
    # Its downloader, which we do not use, misses a SOCKS library.
    warnings.filterwarnings("ignore", module="urllib3.contrib.socks")
    import trafilatura  # slow to load

    try:
        text = trafilatura.extract(markup, include_comments=False, fast=True, prune_xpath=_NOT_TEXT)
    except Exception:  # whatever a stranger's markup does to a parser spoils only that page
        return ""
    return text or ""


def _decoded(response: Response) -> str:
    """By its byte-order mark, its header or its own word, in that order, as a browser does."""
    body = response.body
    declared = f"{response.headers.get('content-type', '')}\n{body[:2048].decode('latin-1')}"
    labels = map(webencodings.lookup, re.findall(_CHARSET, declared))
    return str(webencodings.decode(body, next(filter(None, labels), webencodings.UTF8))[0])


class Gatherer:
    def __init__(self, workspace: Workspace, sources: Sequence[Source]) -> None:
        self._workspace = workspace
        self._client = Client(workspace)
        self._sources = sources
        self._down: dict[str, str] = {}

    @property
    def is_cut_off(self) -> bool:
        return len(self._down) == len(self._sources)

    def gather(self, topic: str) -> tuple[list[Page], list[str]]:
        """The pages, and what failed and may work another time."""
        found = [self._search(source, topic) for source in self._sources]
        # The best of each source first, then the second best.
        ranked = [page for page in chain(*zip_longest(*found)) if page and _address(page.url)]
        read = _each_once(page for page in ranked if page.text)
        links = _each_once([*read, *ranked])[len(read) :]
        fetched, outages = self._fetch(list(_spread(links))[: limits.RESEARCH_LINKS])
        pages = [_cleaned(page) for page in _each_once([*read, *fetched]) if _address(page.url)]
        return pages, [*self._down.values(), *outages]

    def _search(self, source: Source, topic: str) -> list[Page]:
        if source.name not in self._down:  # one timeout a run is enough
            try:
                return source.search(self._client, topic)
            except Failure as error:
                self._down[source.name] = clean(error, 300)
        return []

    def _fetch(self, links: list[Page]) -> tuple[list[Page], list[str]]:
        """In threads, because a server that sends a byte at a time would outlast any timeout."""
        pages, outages, jobs = [], [], {}
        for link in links:
            try:
                self._client.check_pause(_host(link.url))
                jobs[link] = Job(partial(fetch_page, self._client, link))
            except Failure as error:
                outages.append(str(error))
        deadline = Deadline(1.5 * SECONDS)
        for link, job in jobs.items():
            try:
                if not job.wait(deadline.left()):
                    raise RequestFailed("it took too long")
                pages.append(job.result())
            except (Refused, RequestFailed) as error:
                problem = f"skipped {clean(link.url)}: {clean(error)}"
                if isinstance(error, RequestFailed) and _may_pass(error):
                    self._client.obey(_host(link.url), error)
                    outages.append(problem)
                else:
                    self._workspace.warn(problem)
        return pages, outages


def _may_pass(error: RequestFailed) -> bool:
    status = error.response.status if error.response else 500
    return not isinstance(error, BadAnswer) and (status >= 500 or status == 429)


def _address(url: str) -> str:
    """A web address that is one word wherever it is shown, or nothing."""
    safe = quote(url.strip().partition("#")[0], safe="%/:?=&@+;~()", errors="replace")
    return redact(safe) if re.match("(?i)https?://[^/?]", safe) and len(safe) <= _MAX_URL else ""


def _host(url: str) -> str:
    return re.split("[/?]", _address(url))[2].lower()


def _each_once(pages: Iterable[Page]) -> list[Page]:
    kept: dict[str, Page] = {}
    for page in pages:
        kept.setdefault(_address(page.url).partition("://")[2].rstrip("/"), page)
    return list(kept.values())


def _spread(links: list[Page]) -> Iterator[Page]:
    hosts = Counter[str]()
    for link in links:
        hosts[_host(link.url)] += 1
        if hosts[_host(link.url)] <= limits.LINKS_PER_HOST:
            yield link


def _cleaned(page: Page) -> Page:
    """Without the tag characters, in which a page can write to a model what no person sees."""
    title, text = (
        re.sub("[\ud800-\udfff\U000e0000-\U000e007f]", "", part[: limits.WEB_PAGE_CHARACTERS])
        for part in (page.title, page.text)
    )
    title = clean(storable(title), 120) or _host(page.url)
    return page._replace(url=_address(page.url), title=title, text=storable(text))
