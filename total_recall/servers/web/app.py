"""Puts the routes together behind the gate."""

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from total_recall import __version__
from total_recall.servers import dashboard
from total_recall.servers.web.gate import Gate
from total_recall.servers.web.refusals import answer_error
from total_recall.servers.web.site import Site
from total_recall.servers.web.tokens import Token


def make_app(site: Site, link: Token) -> FastAPI:
    app = FastAPI(
        title="Total Recall",
        version=__version__,
        # These pages load their scripts from a CDN.
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        exception_handlers={HTTPException: answer_error, RequestValidationError: answer_error},
    )
    app.state.site, app.state.error_page = site, dashboard.error_page
    app.add_middleware(Gate, site=site, link=link)
    app.add_api_route("/health", lambda: {"status": "healthy"})
    app.include_router(dashboard.router, include_in_schema=False)
    return app
