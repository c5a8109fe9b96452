"""HTTP requests and other work within limits of time and size. Errors never name an address."""

import json
import os
import threading
import time
from collections.abc import Callable, Collection, Mapping
from datetime import UTC, datetime
from functools import cache
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

from total_recall.core import limits
from total_recall.core.clock import parse_time
from total_recall.core.errors import Failure
from total_recall.core.text.encoding import to_text
from total_recall.core.version import __version__

if TYPE_CHECKING:
    import ssl

    import httpx

# A longer Retry-After is left to a later run.
_LONGEST_WAIT_SECONDS = 5
_ADVICE = {
    401: "check the token or password",
    403: "check the token or password, and its rights",
    404: "check the address",
    410: "check the address",
    429: "it asks for fewer requests",
}

T = TypeVar("T")


class Response(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: bytes
    # Where the redirects ended.
    url: str = ""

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


class BadAnswer(RequestFailed):
    """Unlike an outage, it will not pass."""


def request(service: str, method: str, url: str, **options: Any) -> Response:
    """Like `send`, with a second try if the server asks for a short wait."""
    try:
        return send(service, method, url, **options)
    except RequestFailed as error:
        if error.retry_after is None or error.retry_after > _LONGEST_WAIT_SECONDS:
            raise
        time.sleep(error.retry_after)
    return send(service, method, url, **options)


def send(
    service: str,
    method: str,
    url: str,
    *,
    seconds: float = 20,
    max_bytes: int = limits.HTTP_BYTES,
    redirects: int = 20,
    types: Collection[str] = (),
    transport: "httpx.BaseTransport | None" = None,
    **options: Any,
) -> Response:
    """Return an answer of 2xx or 304. `options` are httpx's: params, headers, json, data.

    With `types`, an answer of another content type is turned away unread.
    """
    import httpx  # slow to load, and an idle stage sends nothing

    deadline = time.monotonic() + seconds
    headers = {"User-Agent": f"total-recall/{__version__}", "Accept-Encoding": "gzip"}
    try:
        with httpx.Client(
            timeout=seconds, headers=headers, transport=transport, verify=certificates()
        ) as client:
            first = client.build_request(method, url, **options)
            # A redirected POST arrives without its body.
            answer = _follow(client, first, redirects if method == "GET" else 0, deadline)
            kind = answer.headers.get("content-type", "").partition(";")[0].strip().lower()
            if types and answer.is_success and kind not in types:
                raise BadAnswer(f"{service} sent a type of content that is not read")
            body = _read(service, answer, max_bytes, deadline)
    except httpx.TimeoutException:
        raise RequestFailed(f"{service} did not answer in {seconds:g} s") from None
    except (httpx.InvalidURL, httpx.UnsupportedProtocol, httpx.LocalProtocolError, UnicodeError):
        raise BadAnswer(
            f"{service}: its address, token or a header is malformed; check the settings"
        ) from None
    except httpx.HTTPError as error:
        raise RequestFailed(f"{service} could not be reached: {error}") from None
    response = Response(answer.status_code, answer.headers, body, str(answer.url))
    if not answer.is_success and response.status != 304:
        status = 429 if response.status == 403 and _retry_after(response) else response.status
        advice = "check the address" if answer.is_redirect else _ADVICE.get(status)
        message = f"{service} answered {response.status} {answer.reason_phrase}".strip()
        raise RequestFailed(f"{message}; {advice}" if advice else message, response)
    return response


def certificates() -> "ssl.SSLContext":
    """Reading them takes longer than most requests, so it is done once."""
    return _certificates(os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR"))


@cache
def _certificates(*_places: str | None) -> "ssl.SSLContext":
    import httpx

    return httpx.create_ssl_context()


def _follow(
    client: "httpx.Client", first: "httpx.Request", redirects: int, deadline: float
) -> "httpx.Response":
    """httpx would read the body of each redirect, however large it is."""
    answer = client.send(first, stream=True)
    for _ in range(redirects):
        if answer.next_request is None:
            break
        answer.close()
        _check_time(deadline)
        answer = client.send(answer.next_request, stream=True)
    return answer


def _read(service: str, answer: "httpx.Response", max_bytes: int, deadline: float) -> bytes:
    """httpx would unpack a whole chunk at once, and a chunk can unpack to gigabytes."""
    import zlib

    coding = answer.headers.get("content-encoding", "").lower()
    is_packed = any(name in coding for name in ("gzip", "deflate", "br", "zstd"))
    unpacker = zlib.decompressobj(zlib.MAX_WBITS | 32)  # takes a gzip or a zlib header
    body = bytearray()
    for chunk in answer.iter_raw():
        try:
            body += unpacker.decompress(chunk, max_bytes + 1 - len(body)) if is_packed else chunk
        except zlib.error:
            raise BadAnswer(f"{service} sent something that cannot be unpacked") from None
        if max(len(body), answer.num_bytes_downloaded) > max_bytes:
            raise BadAnswer(f"{service} sent over {max_bytes:,} bytes, which is too much")
        _check_time(deadline)
    return bytes(body)


def _check_time(deadline: float) -> None:
    import httpx

    if time.monotonic() > deadline:
        raise httpx.ReadTimeout("still sending")


def _retry_after(response: Response) -> float | None:
    """Seconds to wait, from the header or from where Telegram, Discord and GitHub put them."""
    if response.status not in (403, 429, 503):
        return None
    headers = response.headers
    is_spent = headers.get("x-ratelimit-remaining") == "0" and "retry-after" not in headers
    if is_spent and (reset := parse_time(headers.get("x-ratelimit-reset"))):
        return max(1, (reset - datetime.now(UTC)).total_seconds())
    body = response.json()
    fields = body.get("parameters", body) if isinstance(body, dict) else None
    value = fields.get("retry_after") if isinstance(fields, dict) else None
    text = str(response.headers.get("retry-after") if value is None else value)
    if text.replace(".", "", 1).isdecimal():
        return float(text)
    moment = parse_time(text)
    return max(0, (moment - datetime.now(UTC)).total_seconds()) if moment else None


class Deadline:
    """A time limit that all the calls of one job share. It starts when it is made."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self._end = time.monotonic() + seconds

    def left(self) -> float:
        return max(0.1, round(self._end - time.monotonic(), 1))


class Job(Generic[T]):
    """Starts at once, on a thread. A pool would wait for a stuck job when the process ends."""

    def __init__(self, work: Callable[[], T]) -> None:
        self._outcome: T | Exception = Failure("it ended without a result")
        self._thread = threading.Thread(target=self._run, args=(work,), daemon=True)
        self._thread.start()

    def wait(self, seconds: float) -> bool:
        """Whether the work has ended."""
        self._thread.join(seconds)
        return not self._thread.is_alive()

    def result(self) -> T:
        """Return or raise what the work did."""
        if isinstance(self._outcome, Exception):
            raise self._outcome
        return self._outcome

    def _run(self, work: Callable[[], T]) -> None:
        try:
            self._outcome = work()
        except Exception as error:
            self._outcome = error
