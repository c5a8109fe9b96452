"""Puts the routes together behind the gate."""

from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.routing import Match, Route

from total_recall.core.version import __version__
from total_recall.interfaces.web import dashboard, rest
from total_recall.interfaces.web.gate import Gate
from total_recall.interfaces.web.refusals import Refusal, answer_error
from total_recall.interfaces.web.remote_tools import RemoteTools
from total_recall.interfaces.web.site import Site
from total_recall.interfaces.web.tokens import Token


class _App(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """The routes know nothing of the gate, so what it asks for is added here."""
        document = super().openapi()
        document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        return document | {"security": [{"token": []}]}


def make_app(site: Site, link: Token) -> FastAPI:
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
            HTTPException: answer_error,
            RequestValidationError: answer_error,
        },
    )
    app.state.site, app.state.error_page = site, dashboard.error_page
    app.add_middleware(Gate, site=site, link=link)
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
