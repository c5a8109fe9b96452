"""The real web server on loopback, in a thread of the test's process."""

import contextlib
import threading

import httpx

from total_recall.core.workspace.home import open_workspace
from total_recall.interfaces.web.server import listening


class Web:
    def __init__(self, server, cli, stack):
        self.url, self.link, self.private_link = server.url, server.link, server.private_link
        self.app = server.server.config.app
        self._cli, self._stack = cli, stack

    def client(self, token=None, **headers):
        """A program with this token, or with none."""
        headers |= {"Authorization": f"Bearer {token}"} if token else {}
        # It is plain HTTP, and loading the certificates would take longer than most tests.
        client = httpx.Client(base_url=self.url, headers=headers, timeout=60, verify=False)
        return self._stack.enter_context(client)

    def token(self, *options):
        return self._cli.data("token", "create", *options)["token"]

    def program(self, *options):
        """A program with a new token, made with these options."""
        return self.client(self.token(*options))

    def browser(self, link=None):
        """Signed in, and sending what a browser sends from the dashboard's own pages."""
        client = self.client(Origin=self.url, Accept="text/html")
        assert client.get(link or self.link).status_code == 303
        return client


@contextlib.contextmanager
def serving(home, cli):
    with listening(open_workspace(home.root), 0) as server:
        thread = threading.Thread(target=server.run, daemon=True)
        thread.start()
        try:
            with contextlib.ExitStack() as stack:
                yield Web(server, cli, stack)
        finally:
            server.server.should_exit = True
            thread.join()
