"""Reads a host's SQLite file while the host may be writing it, and leaves no trace."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

_WAL_VERSION_OFFSET = 18


class Database:
    def __init__(self, connection: sqlite3.Connection) -> None:
        connection.row_factory = sqlite3.Row
        connection.text_factory = lambda data: data.decode(errors="replace")
        self._connection = connection
        self.tables = {row["name"] for row in self.rows("SELECT name FROM sqlite_master")}

    def rows(self, query: str, *values: object) -> list[dict[str, Any]]:
        """Fetched at once, so that the host is never kept waiting."""
        return [dict(row) for row in self._connection.execute(query, values)]


@contextmanager
def open_database(path: str) -> Iterator[Database]:
    with ExitStack() as stack:
        address = _address(os.path.realpath(path), stack)
        yield Database(stack.enter_context(closing(sqlite3.connect(address, uri=True))))


def _address(path: str, stack: ExitStack) -> str:
    """Even a read-only connection creates whichever of -wal and -shm is missing."""
    with open(path, "rb") as file:
        file.seek(_WAL_VERSION_OFFSET)
        uses_wal = file.read(1) == b"\x02"
    if uses_wal and not os.path.exists(f"{path}-wal"):
        return f"{Path(path).as_uri()}?immutable=1"
    if uses_wal and not os.path.exists(f"{path}-shm"):
        import shutil
        import tempfile

        copy = Path(stack.enter_context(tempfile.TemporaryDirectory()), "copy")
        for ending in ("", "-wal"):
            shutil.copyfile(path + ending, f"{copy}{ending}")
        return copy.as_uri()
    return f"{Path(path).as_uri()}?mode=ro&readonly_shm=1"
