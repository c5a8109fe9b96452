"""Stands before every route, so that one added later is guarded without asking to be."""

import contextlib
import hmac
import re
import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from total_recall.core import limits
from total_recall.core.errors import Failure
from total_recall.interfaces.web.site import Refusal, Site, answer_error, is_for_programs
from total_recall.ops.tokens import Token, find_token, is_same, read_tokens

SIGN_IN = "/sign-in"

_LOOPBACK = ("127.0.0.1", "localhost", "[::1]")
_SAFE_METHODS = ("GET", "HEAD")
# MCP checks each tool for itself.
_POSTS_THAT_READ = ("/api/search", "/mcp")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "font-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; "
        "frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}


class Gate:
    def __init__(self, app: ASGIApp, site: Site, link: Token, name: str) -> None:
        """`link` is the token of the link that this server printed, and `name` its host."""
        self._name = name
        self._app = app
        self._site = site
        self._link = link
        self._cookie_key = secrets.token_bytes()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        request, has_answered = Request(scope, receive), False

        async def send_guarded(message: Message) -> None:
            nonlocal has_answered
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
                has_answered = True
            await send(message)

        try:
            app = self._admit(request)
            await app(scope, await _whole_body(request), send_guarded)
        except ClientDisconnect:
            pass
        except Exception as error:
            answer = await answer_error(request, error)
            if not has_answered:
                await answer(scope, receive, send_guarded)

    def _admit(self, request: Request) -> ASGIApp:
        # Only somebody with a token is told what is wrong with the settings.
        with contextlib.suppress(Failure, OSError):
            self._site.open()
        names = [_without_scheme(name) for name in self._site.latest.settings.serve.allowed_hosts]
        _check_host(request, [*names, self._name])
        _check_origin(request, names)
        path = request.scope["path"]
        if request.method in _SAFE_METHODS and path == "/health":
            with contextlib.suppress(Refusal):  # with a token, it tells more
                request.state.token = self._bearer(request)
            return self._app
        if request.method == "GET" and path == SIGN_IN:
            return self._sign_in(request)
        token = self._bearer(request) if "authorization" in request.headers else self._seen(request)
        request.state.token = token
        _check_access(request, token)
        return self._app

    def _bearer(self, request: Request) -> Token:
        scheme, _, secret = request.headers.get("authorization", "").partition(" ")
        token = find_token(self._site.latest, secret.strip())
        if scheme.lower() != "bearer" or token is None or token.access == "owner":
            raise _unauthorized("the token is unknown or was revoked")
        return token

    def _sign_in(self, request: Request) -> Response:
        token = find_token(self._site.latest, request.query_params.get("token", ""))
        if token is None or (token.access == "owner" and token != self._link):
            raise _unauthorized("the link is unknown or was revoked")
        answer = RedirectResponse("/", 303)
        answer.set_cookie(
            _cookie_name(request),
            self._cookie(token),
            httponly=True,
            samesite="strict",
            secure=request.scope["scheme"] == "https",
        )
        return answer

    def _seen(self, request: Request) -> Token:
        """The token that this browser signed in with."""
        cookie = request.cookies.get(_cookie_name(request), "")
        tokens = read_tokens(self._site.latest)
        token = next((token for token in tokens if is_same(self._cookie(token), cookie)), None)
        if token is None:
            raise _unauthorized("a token is needed")
        _check_own_page(request)
        return token

    def _cookie(self, token: Token) -> str:
        """Every port of this host is sent the cookie. So it is no token, and ends with us."""
        return hmac.new(
            self._cookie_key, token.sha256.encode(errors="replace"), "sha256"
        ).hexdigest()


def _cookie_name(request: Request) -> str:
    return f"total-recall-{request.scope['server'][1]}"


def _unauthorized(cause: str) -> Refusal:
    fix = "send `Bearer` and a token from `total-recall token create`"
    return Refusal(401, f"{cause}; {fix}", "Authorization", {"WWW-Authenticate": "Bearer"})


def _without_scheme(address: str) -> str:
    return re.sub("^https?://", "", address.strip().lower()).rstrip("/")


def _check_host(request: Request, names: list[str]) -> None:
    """Any site can point a name of its own at 127.0.0.1. A tunnel may change the port."""
    host = request.headers.get("host", "").lower()
    if not host or {host, re.sub(r":\d+$", "", host)}.isdisjoint([*_LOOPBACK, *names]):
        raise Refusal(403, "use 127.0.0.1, or add this name to serve.allowed_hosts", "Host")


def _check_origin(request: Request, names: list[str]) -> None:
    origin = request.headers.get("origin")
    # Under `no-referrer` our own forms have no origin to give.
    if origin is None or (origin == "null" and _site_of(request) == "same-origin"):
        return
    if _without_scheme(origin) not in (request.headers["host"].lower(), *names):
        raise Refusal(403, "pages of other sites and ports may not call this server", "Origin")


def _check_own_page(request: Request) -> None:
    """To SameSite, another port is the same site. Its pages may link to ours, and no more."""
    site = _site_of(request)
    if request.method in _SAFE_METHODS:
        is_link = request.headers.get("sec-fetch-dest") == "document"
        is_own = is_link or site in (None, "none", "same-origin")
    else:
        is_own = site == "same-origin" or (site is None and "origin" in request.headers)
    if not is_own:
        raise Refusal(403, "the cookie counts only on the dashboard's own pages", "Origin")


def _site_of(request: Request) -> str | None:
    return request.headers.get("sec-fetch-site")


def _check_access(request: Request, token: Token) -> None:
    if request.method in _SAFE_METHODS or token.access == "owner":
        return
    if request.method == "POST" and request.scope["path"] in _POSTS_THAT_READ:
        return
    if token.access == "read":
        raise Refusal(403, f"the token {token.name} is read-only", "Authorization")
    if not is_for_programs(request):
        fix = "sign in with the link that `total-recall serve` printed"
        raise Refusal(403, f"the dashboard acts as the user, which no token may; {fix}")


async def _whole_body(request: Request) -> Receive:
    """Counts what arrives, since a chunked body declares no length."""
    too_large = Refusal(413, "it is over the limit of 1 MB", "body")
    if int(request.headers.get("content-length", 0)) > limits.REQUEST_BODY_BYTES:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limits.REQUEST_BODY_BYTES:
            raise too_large
    unread: list[Message] = [{"type": "http.request", "body": bytes(body)}]

    async def receive() -> Message:
        return unread.pop() if unread else await request.receive()

    return receive
