"""What a running server keeps from one request to the next, and how a route reaches it."""

import copy
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from fastapi import Depends, Request

from total_recall.core.workspace.files import version_of
from total_recall.core.workspace.home import Workspace, open_workspace
from total_recall.interfaces.web.tokens import Token
from total_recall.ops.recall import Recaller
from total_recall.ops.upkeep.following import operation
from total_recall.store.document import Filters, Hit


class Site:
    """Settings, the index and search models stay loaded until the settings change."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self.started = time.monotonic()
        self._loading = threading.Lock()
        self._telling = threading.Lock()
        # The last settings that could be read. The gate works by them while the file is broken.
        self.latest = open_workspace(root, name="serve")
        self._loaded_from: object = None
        self.recaller = Recaller(self.latest)

    def open(self) -> Workspace:
        """A workspace for one request, with the settings as they are now."""
        with self._loading:
            if (sources := self._sources()) != self._loaded_from:
                self.latest = open_workspace(self._root, name="serve")
                self.recaller = Recaller(self.latest, is_server=True)
                self._loaded_from = sources
            workspace = copy.copy(self.latest)
        workspace.committed, workspace.warnings = set(), []
        return workspace

    def search_for_page(
        self, workspace: Workspace, query: str, filters: Filters, limit: int
    ) -> list[Hit]:
        """The search's warnings join those of the request, so that its page shows them."""
        with self._telling:
            self.latest.warnings.clear()  # each is given only once otherwise
            hits = self.recaller.recall(query, filters, limit)
            workspace.warnings += self.latest.warnings
        return hits

    def _sources(self) -> object:
        """A path in the settings may hold today's date."""
        files = (self.latest.settings_file, self.latest.paths.dotenv, self.latest.paths.format)
        return self.latest.today(), *map(version_of, files)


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
