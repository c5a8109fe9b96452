"""The pages that show the user their memory."""

from pathlib import Path

from fastapi import APIRouter
from starlette.responses import Response

from total_recall.interfaces.web.dashboard import memory, models, review, sessions, today
from total_recall.interfaces.web.dashboard.pages import error_page, send_back
from total_recall.interfaces.web.site import Refusal

__all__ = ["error_page", "router", "send_back"]

_STATIC = Path(__file__).parent / "static"
_TYPES = {
    "dashboard.css": "text/css",
    "dashboard.js": "text/javascript",
    "mark.svg": "image/svg+xml",
}

router = APIRouter()
for part in (today, sessions, memory, review, models):
    router.include_router(part.router)


@router.get("/static/{name}")
def static(name: str) -> Response:
    if name not in _TYPES:
        raise Refusal(404, "the dashboard has no such file", "name")
    return Response((_STATIC / name).read_bytes(), media_type=_TYPES[name])
