"""What a running server keeps from one request to the next, and how it answers an error.

Programs get the command line's JSON envelope, and browsers a page.
"""

import html
import json
import re
import sys
import threading
import time
import traceback
from collections.abc import Iterator, Mapping
from http import HTTPStatus
from pathlib import Path
from typing import Annotated, Any

from fastapi import Depends, Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, Response

from total_recall.core.errors import BadSetting, BadUsage, Failure, argument_of, explain
from total_recall.core.text.redact import redact
from total_recall.core.workspace.home import Workspace
from total_recall.ops.caller import KeptLoaded, NotAllowed
from total_recall.ops.following import operation
from total_recall.ops.nodes import NotStored
from total_recall.ops.tokens import Token
from total_recall.store.document import Filters, Hit

_CODES = {
    400: "usage",
    401: "unauthorized",
    403: "forbidden",
    404: "not_found",
    405: "wrong_method",
    409: "failed",
    413: "too_large",
    415: "wrong_content_type",
    500: "internal",
    503: "unavailable",
}
# Where pydantic's own words would puzzle.
_FAULTS = {
    "extra_forbidden": "there is no such parameter",
    "json_invalid": "it is not valid JSON",
    "model_attributes_type": "it must be a JSON object",
    "none_required": "only the MCP tools store a node in such a scope",
    "missing": "it is required",
    "string_pattern_mismatch": "it holds a NUL, or a slash in a slug",
    "string_unicode": "it holds half a character (a lone surrogate)",
}
_PAGE = """\
<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>{title} · Total Recall</title>
<main>
<h1>{title}</h1>
<p>{message}</p>
<p><a href="/">Go to the dashboard</a></p>
</main>
</html>
"""
_HOW_TO_SIGN_IN = (
    "Open the link that `total-recall serve` printed in the terminal when it started. "
    "Each start prints a new link, and earlier ones stop working."
)


class Site(KeptLoaded):
    """While the settings file is broken, the gate works by the `latest` that could be read."""

    def __init__(self, root: Path) -> None:
        super().__init__(root, "serve")
        self.started = time.monotonic()
        self._telling = threading.Lock()

    def search_for_page(
        self, workspace: Workspace, query: str, filters: Filters, limit: int
    ) -> list[Hit]:
        """The search's warnings join those of the request, so that its page shows them."""
        with self._telling:
            self.latest.warnings.clear()  # each is given only once otherwise
            hits = self.recaller.recall(query, filters, limit)
            workspace.warnings += self.latest.warnings
        return hits


async def _site(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


async def _token(request: Request) -> Token:
    token: Token = request.state.token
    return token


ThisSite = Annotated[Site, Depends(_site)]
# The token that the gate let in.
Visitor = Annotated[Token, Depends(_token)]


def _workspace(site: ThisSite, request: Request) -> Iterator[Workspace]:
    with operation(site.open(), writes=request.method != "GET") as workspace:
        yield workspace


# The index follows a route's commits before the answer is sent.
Opened = Annotated[Workspace, Depends(_workspace, scope="function")]


class Refusal(HTTPException):
    """`field` is the parameter, header or key of the body that is at fault."""

    def __init__(
        self, status: int, message: str, field: str = "", headers: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(status, f"{field}: {message}" if field else message, headers)
        self.field = field


class Gone(Exception):
    """What a link led to is no longer there. The user is taken back, and told this."""


async def answer_error(request: HTTPConnection, error: Exception) -> Response:
    refusal = _as_refusal(error)
    status, message = refusal.status_code, redact(refusal.detail)
    if "text/html" in request.headers.get("accept", "") and not is_for_programs(request):
        # The dashboard's styles are behind the gate too.
        page = request.app.state.error_page if hasattr(request.state, "token") else plain_page
        return HTMLResponse(page(status, message), status, refusal.headers)
    told = {"code": _CODES.get(status, "failed"), "message": message}
    told |= {"field": redact(refusal.field)} if refusal.field else {}
    body = json.dumps({"ok": False, "error": told})
    return Response(body, status, refusal.headers, "application/json")


def plain_page(status: int, message: str) -> str:
    title = "Sign in" if status == 401 else HTTPStatus(status).phrase
    text = html.escape(_HOW_TO_SIGN_IN if status == 401 else message)
    return _PAGE.format(title=title, message=re.sub("`([^`]+)`", r"<code>\1</code>", text))


def is_for_programs(request: HTTPConnection) -> bool:
    path: str = request.scope["path"]
    return path in ("/mcp", "/health", "/openapi.json") or path.startswith("/api/")


def _as_refusal(error: Exception) -> Refusal:
    match error:
        case Refusal():
            return error
        case HTTPException(status_code=400):  # too deep, too many digits or not UTF-8
            return Refusal(400, "it cannot be parsed", "body")
        case HTTPException(status_code=404):
            return Refusal(404, "no page or route has this address", "path")
        case HTTPException():
            return Refusal(error.status_code, error.detail, headers=error.headers)
        case RequestValidationError():
            return _invalid(error.errors()[0])
        case BadSetting() | OSError():
            return Refusal(503, explain(error))
        case BadUsage():
            return Refusal(400, str(error), argument_of(error))
        case NotStored():
            return Refusal(409, str(error), "body")
        case Failure():
            return Refusal(
                403 if isinstance(error, NotAllowed) else 409, str(error), argument_of(error)
            )
    print(redact("".join(traceback.format_exception(error))), end="", file=sys.stderr)
    return Refusal(500, "this is a fault in total-recall; the server's output has the details")


def _invalid(fault: Mapping[str, Any]) -> Refusal:
    place, *path = fault["loc"]
    field = ".".join(part for part in path if isinstance(part, str)) or place
    return Refusal(400, _FAULTS.get(fault["type"], fault["msg"]), field)
