"""Fetches a page through the guard, and extracts its main text."""

import codecs
import re
import warnings

from total_recall.ambient.research.sources.source import Client, Page
from total_recall.core import limits
from total_recall.core.outside.guard import GuardedTransport
from total_recall.core.outside.http import BadAnswer, Response, send
from total_recall.core.text.encoding import is_plain_utf8, to_text

SECONDS = 20

_TYPES = ("text/html", "application/xhtml+xml", "text/plain", "text/markdown")
# On a short page, trafilatura would fall back on these.
_NOT_TEXT = "//nav | //footer | //*[@hidden]"
_CHARSET = r"""(?i)(?:charset|<\?xml[^>]*encoding)\s*=\s*["']?([\w.:-]+)"""
# Browsers read these labels as the larger set that pages really use.
_MEANT = {"iso8859-1": "cp1252", "ascii": "cp1252", "gb2312": "gb18030", "shift_jis": "cp932"}
# Python has these too, but no page is written in them.
_NO_CHARSETS = ("idna", "punycode", "unicode-escape", "raw-unicode-escape", "utf-7")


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
    if not is_plain_utf8(body):
        return to_text(body)
    declared = f"{response.headers.get('content-type', '')}\n{body[:2048].decode('latin-1')}"
    for label in re.findall(_CHARSET, declared):
        try:
            if (name := codecs.lookup(label).name) not in _NO_CHARSETS:
                return body.decode(_MEANT.get(name, name), "replace")
        except (LookupError, ValueError):
            continue
    try:
        return body.decode()
    except UnicodeDecodeError:
        return body.decode("cp1252", "replace")
