"""Listens on loopback, for as long as its link is good."""

import contextlib
import os
import socket
from collections.abc import Iterator
from typing import NamedTuple

import uvicorn

from total_recall.core.errors import Failure
from total_recall.core.workspace.home import Workspace
from total_recall.interfaces.web.app import make_app
from total_recall.interfaces.web.gate import SIGN_IN
from total_recall.interfaces.web.site import Site
from total_recall.interfaces.web.tokens import issue, withdraw

_ADDRESS = "127.0.0.1"
_SECONDS_TO_FINISH = 5


class Listening(NamedTuple):
    url: str
    # Signs a browser in, as the user.
    link: str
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
        try:
            config = uvicorn.Config(
                make_app(Site(workspace.root), token),
                access_log=False,  # addresses hold the link's secret, and what was searched for
                log_config=None,
                server_header=False,
                ws="none",
                timeout_graceful_shutdown=_SECONDS_TO_FINISH,
            )
            url = f"http://{_ADDRESS}:{port}"
            yield Listening(url, f"{url}{SIGN_IN}?token={secret}", uvicorn.Server(config), listener)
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
