"""What every page shares: its template, its paged lists, and the message after an action."""

import math
import secrets
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, NamedTuple
from urllib.parse import urlencode

import jinja2
from fastapi import Depends, Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from total_recall.core.errors import BadUsage, Failure
from total_recall.core.text.display import counted
from total_recall.core.text.redact import redact
from total_recall.interfaces.web.dashboard import filters
from total_recall.interfaces.web.refusals import Refusal
from total_recall.interfaces.web.site import Opened, Visitor

_NOTICE = "notice"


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


# Kept here, since a message in the address could be forged, and a cookie reaches every port.
_unread: deque[Notice] = deque(maxlen=100)


class Visit:
    """One request for a page."""

    def __init__(self, request: Request, workspace: Opened, token: Visitor) -> None:
        self.workspace = workspace
        self.can_write = token.access == "owner"
        self._request = request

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
        notice = Notice(secrets.token_hex(4), text, self.workspace.warnings)
        _unread.append(notice)
        return RedirectResponse(address(path, **parameters, **{_NOTICE: notice.key}), 303)

    def here(self, **changes: object) -> str:
        """This page with other parameters. A refused form stands at its action's address."""
        path = self._request.url.path
        kept = {**self._request.query_params, _NOTICE: ""}
        return address("/" if path.startswith("/reminders") else path, **(kept | changes))

    def paged(self, rows: Sequence[Any], size: int, name: str = "page") -> Page:
        return self.fetched(len(rows), size, lambda start: rows[start : start + size], name)

    def fetched(
        self,
        total: int,
        size: int,
        fetch: Callable[[int], Sequence[Any]],
        name: str = "page",
        usual: int = 1,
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


def address(path: str, /, **parameters: object) -> str:
    query = urlencode({name: each for name, each in parameters.items() if each}, errors="replace")
    return f"{path}?{query}" if query else path


def error_page(status: int, message: str) -> str:
    page = _templates.get_template("error.html").render(status=status, message=message)
    return page.encode(errors="replace").decode()


_templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals.update(address=address, counted=counted, kind_names=filters.KIND_NAMES)
_templates.filters.update(filters.FILTERS)
