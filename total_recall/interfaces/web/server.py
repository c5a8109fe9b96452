"""Puts the routes together behind the gate, and listens on loopback while its link is good.

MCP over HTTP keeps no session, so every call shows its token at the gate.
"""

import contextlib
import os
import re
import secrets
import socket
from collections.abc import Iterator
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.routing import Match, Route
from starlette.types import Receive, Scope, Send

from total_recall.core.errors import Failure
from total_recall.core.version import __version__
from total_recall.core.workspace.home import Workspace
from total_recall.interfaces.mcp.arguments import Tool
from total_recall.interfaces.web import dashboard, rest
from total_recall.interfaces.web.gate import SIGN_IN, Gate
from total_recall.interfaces.web.site import Gone, Refusal, Site, answer_error
from total_recall.ops.caller import Caller
from total_recall.ops.tokens import NAME, Token, issue, withdraw

_LONGEST_PROJECT = 1000

_ADDRESS = "127.0.0.1"
_SECONDS_TO_FINISH = 5


class RemoteCaller(Caller):
    @property
    def project(self) -> str:
        """Its folder may be on another machine, and is then a project of its own."""
        return self.workspace.project_of(self.folder)


class RemoteTools:
    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # Slow to load, and many servers are never asked.
        from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

        from total_recall.interfaces.mcp.server import make_server

        request = Request(scope)
        site: Site = request.app.state.site
        token: Token = request.state.token
        folder, agent = _introduction(request, token)
        server = make_server(
            lambda: RemoteCaller(site.open(), folder, agent, site.recaller),
            lambda tool: _why_withheld(token, tool),
        )
        manager = StreamableHTTPSessionManager(server, json_response=True, stateless=True)
        async with manager.run():
            await manager.handle_request(scope, receive, send)


def _introduction(request: Request, token: Token) -> tuple[str, str]:
    """The caller's folder and name."""
    # A host fills in its folder as it is, and that may be called c++.
    given = dict(parse_qsl(request.url.query.replace("+", "%2B")))
    header = request.headers.get("total-recall-project", "").encode("latin-1")
    folder = given.get("project") or header.decode(errors="replace")
    if len(folder) > _LONGEST_PROJECT or not folder.isprintable():
        raise Refusal(400, "give a folder, or a remote as host/owner/name", "project")
    if not re.fullmatch(NAME, agent := given.get("agent", token.name)):
        raise Refusal(400, "use up to 40 letters, digits, dots and dashes", "agent")
    is_unfilled = folder.startswith("$")
    return "" if is_unfilled else folder, agent


def _why_withheld(token: Token, tool: Tool) -> str:
    if tool.effect == "reads":
        return ""
    if token.access == "read":
        return f"the token {token.name} is read-only"
    # A token is a key to memory, and not to every file on this machine.
    if any(name.endswith("path") for name in tool.takes.model_fields):
        return "it reads files on the server's machine; the user can run its command there"
    return ""


class _App(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """The routes know nothing of the gate, so what it asks for is added here."""
        document = super().openapi()
        document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        return document | {"security": [{"token": []}]}


def make_app(site: Site, link: Token, name: str = "") -> FastAPI:
    app = _App(
        title="Total Recall",
        version=__version__,
        # These pages load their scripts from a CDN.
        docs_url=None,
        redoc_url=None,
        # Variables meant for other programs must not send our addresses to a collector.
        telemetry={"auto_configure": False, "tracing": False, "metrics": False, "logs": False},
        redirect_slashes=False,
        exception_handlers={
            405: _wrong_method,
            Gone: dashboard.send_back,
            HTTPException: answer_error,
            RequestValidationError: answer_error,
        },
    )
    app.state.site, app.state.error_page = site, dashboard.error_page
    app.add_middleware(Gate, site=site, link=link, name=name)
    app.include_router(rest.router)
    app.router.routes.append(Route("/mcp", RemoteTools(), methods=["POST"]))
    app.include_router(dashboard.router, include_in_schema=False)
    return app


async def _wrong_method(request: Request, error: Exception) -> Response:
    """Starlette's own answer names only the methods of the first route with this path."""
    allowed = ", ".join(
        method
        for method in ("GET", "POST", "DELETE")
        for route in request.app.routes
        if route.matches({**request.scope, "method": method})[0] is Match.FULL
    )
    return await answer_error(request, Refusal(405, f"use {allowed}", "method", {"Allow": allowed}))


class Listening(NamedTuple):
    url: str
    # Signs a browser in, as the user.
    link: str
    # The same at a name that nobody else knows, since a cookie goes to every port of its host.
    private_link: str
    server: uvicorn.Server
    listener: socket.socket

    def run(self) -> None:
        """Answer until a signal comes, or until `server.should_exit`."""
        self.server.run([self.listener])


@contextlib.contextmanager
def listening(workspace: Workspace, port: int) -> Iterator[Listening]:
    with _listen(port) as listener:
        port = listener.getsockname()[1]
        token, secret = issue(workspace, f"browser-{port}", "owner")
        name = f"recall-{secrets.token_hex(8)}.localhost"
        try:
            config = uvicorn.Config(
                make_app(Site(workspace.root), token, name),
                access_log=False,  # addresses hold the link's secret, and what was searched for
                log_config=None,
                server_header=False,
                ws="none",
                timeout_graceful_shutdown=_SECONDS_TO_FINISH,
            )
            url = f"http://{_ADDRESS}:{port}"
            link = f"{url}{SIGN_IN}?token={secret}"
            private_link = link.replace(_ADDRESS, name, 1)
            yield Listening(url, link, private_link, uvicorn.Server(config), listener)
        finally:
            withdraw(workspace, token)


def _listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server((_ADDRESS, port))
    except OSError as error:
        cause = os.strerror(error.errno or 0).lower()
        raise Failure(
            f"cannot listen on port {port}: {cause}; choose another with --port"
        ) from None
    # Connections inherit this. Without it a body waits 40 ms for its head to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
