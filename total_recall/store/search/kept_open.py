"""A server's connection to the index. A new one must map each page that it reads all over again."""

import sqlite3
import threading
from collections.abc import Callable
from typing import TypeVar

from total_recall.core.workspace.files import version_of
from total_recall.core.workspace.home import Workspace
from total_recall.store.database import READER_PATIENCE_SECONDS, index_database
from total_recall.store.search import index
from total_recall.store.search.index import File, indexed_files

T = TypeVar("T")


class KeptOpen:
    """Between reads it is in no transaction, so it holds up neither a writer nor `forget`."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._in_use = threading.Lock()
        self._db: sqlite3.Connection | None = None
        self._version: object = None
        # The files as they were when the index last agreed with them.
        self._agreed: dict[str, File] | None = None

    def __del__(self) -> None:
        self._close()

    def read(
        self,
        work: Callable[[sqlite3.Connection], T],
        head_start: Callable[[sqlite3.Connection], object],
    ) -> T:
        """As `index.read`, which it leaves a second thread, an update and any fault to.

        `head_start` runs before the files are checked for changes, so it may see an old index.
        """
        if self._in_use.acquire(blocking=False):
            try:
                if db := self._connection():
                    head_start(db)
                    if self._is_current(db):
                        with db:
                            db.execute("BEGIN")
                            return work(db)
            except (OSError, sqlite3.DatabaseError):
                self._close()
            finally:
                self._in_use.release()
        return index.read(self._workspace, work)

    def _is_current(self, db: sqlite3.Connection) -> bool:
        files = indexed_files(self._workspace.paths)
        if files != self._agreed:
            self._agreed = None if index.changed_files(db, files) else files
        return self._agreed is not None

    def _connection(self) -> sqlite3.Connection | None:
        """A new one after a change, since reading the map of a shortened file kills a process."""
        version = version_of(self._workspace.paths.database("index"))
        if self._db is None or version != self._version:
            self._close()
            self._db = index_database(self._workspace).existing(patience=READER_PATIENCE_SECONDS)
            self._version = version
        return self._db

    def _close(self) -> None:
        if self._db:
            self._db.close()
        self._db = self._agreed = None
