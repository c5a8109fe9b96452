"""HTTP requests with limits on time and size. Errors name the service, never its address."""

import json
import time
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, NamedTuple

from total_recall import __version__
from total_recall.clock import parse_time
from total_recall.errors import Failure
from total_recall.text.encoding import to_text

MAX_BYTES = 20 * 2**20
# A longer Retry-After is left to a later run.
_LONGEST_WAIT_SECONDS = 5
_ADVICE = {
    401: "check the token or password",
    403: "check the token or password, and its rights",
    404: "check the address",
    410: "check the address",
    429: "it asks for fewer requests",
}


class Response(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: bytes

    def json(self) -> Any:
        """The parsed body, or None if it is not JSON."""
        try:
            return json.loads(to_text(self.body))
        except (ValueError, RecursionError):
            return None


class RequestFailed(Failure):
    code = "request_failed"

    def __init__(self, message: str, response: Response | None = None) -> None:
        super().__init__(message)
        self.response = response
        self.retry_after = _retry_after(response) if response else None


def request(
    service: str,
    method: str,
    url: str,
    *,
    seconds: float = 20,
    max_bytes: int = MAX_BYTES,
    **options: Any,
) -> Response:
    """Return an answer of 2xx or 304. `options` are httpx's: params, headers, json, data."""
    try:
        return _send(service, method, url, seconds, max_bytes, options)
    except RequestFailed as error:
        if error.retry_after is None or error.retry_after > _LONGEST_WAIT_SECONDS:
            raise
        time.sleep(error.retry_after)
    return _send(service, method, url, seconds, max_bytes, options)


def _send(
    service: str, method: str, url: str, seconds: float, max_bytes: int, options: dict[str, Any]
) -> Response:
    import httpx  # slow to load, and an idle stage sends nothing

    deadline = time.monotonic() + seconds
    body = bytearray()
    try:
        with (
            httpx.Client(
                timeout=seconds,
                follow_redirects=method == "GET",  # a redirected POST arrives without its body
                headers={"User-Agent": f"total-recall/{__version__}"},
            ) as client,
            client.stream(method, url, **options) as answer,
        ):
            for chunk in answer.iter_bytes():
                body += chunk
                if len(body) > max_bytes:
                    raise RequestFailed(
                        f"{service} sent over {max_bytes:,} bytes, which is too much"
                    )
                if time.monotonic() > deadline:
                    raise httpx.ReadTimeout("still sending")
    except httpx.TimeoutException:
        raise RequestFailed(f"{service} did not answer in {seconds:g} s") from None
    except (httpx.InvalidURL, httpx.UnsupportedProtocol, httpx.LocalProtocolError, UnicodeError):
        raise RequestFailed(
            f"{service}: its address, token or a header is malformed; check the settings"
        ) from None
    except httpx.HTTPError as error:
        raise RequestFailed(f"{service} could not be reached: {error}") from None
    response = Response(answer.status_code, answer.headers, bytes(body))
    if not answer.is_success and response.status != 304:
        advice = _ADVICE.get(response.status)
        message = f"{service} answered {response.status} {answer.reason_phrase}".strip()
        raise RequestFailed(f"{message}; {advice}" if advice else message, response)
    return response


def _retry_after(response: Response) -> float | None:
    """Seconds to wait, from the header or from where Telegram and Discord put them."""
    if response.status not in (429, 503):
        return None
    body = response.json()
    fields = body.get("parameters", body) if isinstance(body, dict) else None
    value = fields.get("retry_after") if isinstance(fields, dict) else None
    text = str(response.headers.get("retry-after") if value is None else value)
    if text.replace(".", "", 1).isdecimal():
        return float(text)
    moment = parse_time(text)
    return max(0, (moment - datetime.now(UTC)).total_seconds()) if moment else None
