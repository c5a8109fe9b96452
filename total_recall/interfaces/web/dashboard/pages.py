"""What every page shares: template filters, paged lists, and the message after an action.

A filter gives plain text and never markup, so all of it gets escaped.
"""

import math
import re
import secrets
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import date, datetime
from itertools import groupby, pairwise
from pathlib import Path
from typing import Annotated, Any, NamedTuple
from urllib.parse import quote, urlencode

import jinja2
from fastapi import Depends, Form, Request
from jinja2 import pass_context
from jinja2.runtime import Context
from starlette.responses import HTMLResponse, RedirectResponse, Response

from total_recall.core.clock import ago as time_ago
from total_recall.core.clock import parse_time
from total_recall.core.errors import BadUsage, Failure
from total_recall.core.text.display import counted
from total_recall.core.text.redact import redact
from total_recall.core.text.words import content_words
from total_recall.interfaces.web.site import Opened, Refusal, Visitor
from total_recall.ops.nodes import text_version
from total_recall.ops.spending import dollars
from total_recall.store.document import Document, Hit
from total_recall.store.notes.note import HOOK
from total_recall.store.search.display import who

KIND_NAMES = {
    "message": "Message",
    "observation": "Note",
    "node": "Vault entry",
    "insight": "Insight",
    "daily-note": "Daily note",
    "event": "Event",
    "topic": "Research topic",
}
_HOST_NAMES = {
    "chatgpt": "ChatGPT",
    "claude-ai": "Claude.ai",
    "openclaw": "OpenClaw",
    "opencode": "OpenCode",
    "specstory": "SpecStory",
    "vscode": "VS Code",
}
_SUMMARY_TYPES = ("chunk", HOOK)
_NEAR_DAYS = {-1: "Yesterday", 0: "Today", 1: "Tomorrow"}
_CATEGORY_NAMES = {"invariants": "rule"}
# Printable ASCII, or a mark that reorders text could make a link read as another.
_ADDRESS = r"(?i)\b(https?://(?:(?![<>\"'`])[!-~])*[a-z0-9/#=])"

_NOTICE, _BACK = "notice", "back"
# The pages that others lead back to.
_LISTS = r"/(?:memory|review|alerts|sessions(?:/one|/next)?)?(?:\?[!-~]*)?"


def sentence(message: str) -> str:
    """A message of the command line, as a page says it. A field's name keeps its case."""
    opening = message if re.match(r"\S+:|\w+[._]\w", message) else message[:1].upper() + message[1:]
    return opening if opening.endswith((".", "?", "!")) else f"{opening}."


def brief(text: str, characters: int = 300) -> str:
    line = " ".join(text[: characters * 4].split())
    return line if len(line) <= characters else f"{line[:characters].rstrip()}…"


def folded(text: str, characters: int) -> tuple[str, str]:
    """The opening of a long text, and the rest."""
    if len(text) <= characters * 1.2:
        return text, ""
    end = text.rfind(" ", characters // 2, characters) + 1 or characters
    return text[:end], text[end:]


def around_addresses(text: str) -> list[str]:
    """Every second piece is a web address."""
    return re.split(_ADDRESS, text)


def around_matches(hit: Hit) -> list[str]:
    """Every second piece matches the query."""
    cuts = [0, *(cut for span in hit.highlights for cut in span), len(hit.snippet)]
    return [hit.snippet[start:end] for start, end in pairwise(cuts)]


def around_words(text: str, query: str) -> list[str]:
    """Every second piece is a word that begins as one of the query's does."""
    starts = "|".join(re.escape(word[: max(4, len(word) - 3)]) for word in content_words(query))
    return re.split(rf"(?i)(?<![a-z0-9])((?:{starts})[a-z]*)", text) if starts else [text]


def is_summary(memory: Document) -> bool:
    return memory.kind == "observation" and memory.type in _SUMMARY_TYPES


def without_id(quotation: str) -> str:
    return re.sub(r" \([mo]-\w+\)$", "", quotation)


def kind_name(memory: Document) -> str:
    name = KIND_NAMES[memory.kind]
    if memory.kind == "node":
        return f"Vault {_CATEGORY_NAMES.get(memory.type, memory.type.removesuffix('s'))}"
    if is_summary(memory):
        return f"Summary of {counted(len(memory.sources), 'note')}" if memory.sources else "Summary"
    if memory.kind == "message":
        name = memory.act.replace("-", " ").capitalize() or name
        return f"{name} in {host_name(memory.host)}"
    return f"{name}, {memory.type}" if memory.type else name


def host_name(host: str) -> str:
    return _HOST_NAMES.get(host) or host.replace("-", " ").title() or "Chat"


def project_name(project: str) -> str:
    return project.rstrip("/").rpartition("/")[2] or project


def figure(number: float) -> str:
    return f"{number:,.0f}"


def compact(number: float) -> str:
    size, letter = (1e6, "M") if number >= 999_500 else (1e3, "k") if number >= 1e3 else (1, "")
    return f"{float(f'{number / size:.3g}'):,g}{letter}"


def percent(share: float) -> str:
    return f"{min(max(share, 0), 1):.2%}"


def short_date(day: date) -> str:
    return f"{day.day} {day:%b}"


@pass_context
def speaker(context: Context, message: Document) -> str:
    return who(context["workspace"], message)


@pass_context
def day(context: Context, time: datetime | None) -> str:
    if time is None:
        return "Undated"
    then, today = _local(context, time).date(), _local(context, context["now"]).date()
    year = "" if then.year == today.year else f" {then.year}"
    return _NEAR_DAYS.get((then - today).days) or short_date(then) + year


@pass_context
def moment(context: Context, time: datetime | None, lower: bool = False) -> str:
    text = f"{day(context, time)} at {clock(context, time)}" if time else "Undated"
    return text[0].lower() + text[1:] if lower else text


@pass_context
def clock(context: Context, time: datetime) -> str:
    return f"{_local(context, time):%H:%M}"


@pass_context
def weekday(context: Context, time: datetime | None) -> str:
    return f"{_local(context, time):%A}" if time else ""


@pass_context
def ago(context: Context, time: datetime | None) -> str:
    return time_ago(time, context["now"])


@pass_context
def by_day(context: Context, memories: Iterable[Document]) -> list[list[Document]]:
    return [list(same) for _, same in groupby(memories, lambda one: day(context, one.timestamp))]


def _local(context: Context, time: datetime) -> datetime:
    return time.astimezone(context["workspace"].zone)


_TEXTS = (sentence, brief, folded, without_id, redact)
_PIECES = (around_addresses, around_matches, around_words)
_NAMES = (is_summary, kind_name, host_name, project_name, speaker)
_FIGURES = (figure, compact, dollars, percent)
_TIMES = (parse_time, short_date, day, moment, clock, weekday, ago, by_day)


# The rows of a list from a place on, as many as fill a page.
Fetch = Callable[[int], Sequence[Any]]


class Page(NamedTuple):
    """One part of a list. `name` is the parameter that holds its number."""

    name: str
    number: int
    last: int
    start: int
    total: int
    rows: Sequence[Any]


class Notice(NamedTuple):
    key: str
    text: str
    warnings: list[str]
    tone: str
    # The ids that were just dropped, for a button that brings them back.
    dropped: Sequence[str]


# Kept here, since a message in the address could be forged, and a cookie reaches every port.
_unread: deque[Notice] = deque(maxlen=100)


class Visit:
    """One request for a page."""

    def __init__(self, request: Request, workspace: Opened, token: Visitor) -> None:
        self.workspace = workspace
        self.can_write = token.access == "owner"
        self._request = request
        # The list that the user came from, with its query.
        self.back = _back_of(request)

    def show(self, template: str, refused: Failure | None = None, /, **shown: Any) -> Response:
        """`refused` is why an action failed, for a page that shows its form again."""
        html = _templates.get_template(f"{template}.html").render(
            visit=self,
            workspace=self.workspace,
            now=self.workspace.now(),
            notice=self._take_notice(),
            refusal=refused and redact(str(refused)),
            **shown,
        )
        status = 200 if refused is None else 400 if isinstance(refused, BadUsage) else 409
        return HTMLResponse(html.encode(errors="replace"), status)

    def done(self, text: str, path: str, **parameters: object) -> Response:
        """Go to a page that says once what has happened."""
        return _redirect(address(path, **parameters, back=self.back), text, self.workspace.warnings)

    def go_back(self, text: str, usual: str, dropped: Sequence[str] = ()) -> Response:
        return _redirect(self.back or usual, text, self.workspace.warnings, "good", dropped)

    def link(self, path: str, **parameters: object) -> str:
        """An address from which the way leads back to this list, or to the one behind this page."""
        is_list = re.fullmatch(_LISTS, self._request.url.path)
        return address(path, **parameters, back=self.here() if is_list else self.back)

    def here(self, **changes: object) -> str:
        """This page with other parameters. A refused form stands at its action's address."""
        path = self._request.url.path
        kept = {**self._request.query_params, _NOTICE: ""}
        return address("/" if path.startswith("/reminders") else path, **(kept | changes))

    def paged(self, rows: Sequence[Any], size: int, name: str = "page") -> Page:
        return self.fetched(len(rows), size, lambda start: rows[start : start + size], name)

    def fetched(
        self, total: int, size: int, fetch: Fetch, name: str = "page", usual: int = 1
    ) -> Page:
        """A page past the end is the last, since lists shrink while they are open."""
        written = self._request.query_params.get(name) or str(usual)
        if not (written.isdecimal() and len(written) < 10 and int(written)):
            raise Refusal(400, "use a page number, from 1", name)
        last = max(1, math.ceil(total / size))
        number = min(int(written), last)
        start = (number - 1) * size
        return Page(name, number, last, start, total, fetch(start))

    def _take_notice(self) -> Notice | None:
        key = self._request.query_params.get(_NOTICE)
        for notice in list(_unread):
            if notice.key == key:
                with suppress(ValueError):  # another tab was quicker
                    _unread.remove(notice)
                return notice
        return None


ThisVisit = Annotated[Visit, Depends(scope="function")]
Field = Annotated[str, Form()]
Fields = Annotated[Sequence[str], Form()]


def address(path: str, /, **parameters: object) -> str:
    query = urlencode({name: each for name, each in parameters.items() if each}, errors="replace")
    return f"{path}?{query}" if query else path


def _back_of(request: Request) -> str:
    back = request.query_params.get(_BACK, "")
    return back if re.fullmatch(_LISTS, back) else ""


def _redirect(
    to: str, text: str, warnings: list[str], tone: str = "good", dropped: Sequence[str] = ()
) -> Response:
    _unread.append(notice := Notice(secrets.token_hex(4), text, warnings, tone, dropped))
    return RedirectResponse(f"{to}{'&' if '?' in to else '?'}{_NOTICE}={notice.key}", 303)


async def send_back(request: Request, error: Exception) -> Response:
    usual = "/sessions" if request.url.path.startswith("/sessions") else "/memory"
    return _redirect(_back_of(request) or usual, str(error), [], "warn")


def error_page(status: int, message: str) -> str:
    page = _templates.get_template("error.html").render(status=status, message=message)
    return page.encode(errors="replace").decode()


_templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals.update(address=address, counted=counted, kind_names=KIND_NAMES)
_templates.filters.update(
    {each.__name__: each for each in (*_TEXTS, *_PIECES, *_NAMES, *_FIGURES, *_TIMES)},
    version=text_version,
    quoted=quote,
)
