"""Room on disk for work that may be more than memory holds."""

import pickle
import sqlite3
import weakref
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from total_recall.core.errors import Failure

_CACHE_KILOBYTES = 8000


class Scratch:
    """A private database. What outgrows its cache goes to a file that has no name.

    So nothing is left behind, even by a process that is killed.
    """

    def __init__(self, tables: str) -> None:
        self._db = sqlite3.connect("", isolation_level=None, check_same_thread=False)
        weakref.finalize(self, self._db.close)
        options = f"PRAGMA journal_mode = OFF; PRAGMA cache_size = -{_CACHE_KILOBYTES}"
        self._db.executescript(f"{options}; {tables}; BEGIN")

    def write(self, statement: str, rows: Iterable[Sequence[object]] | None = None) -> None:
        """Once, or once for each row."""
        try:
            if rows is None:
                self._db.execute(statement)
            else:
                self._db.executemany(statement, rows)
        except sqlite3.OperationalError as error:
            raise _no_room(error) from None

    def read(self, query: str, *values: object) -> Iterator[Any]:
        try:
            cursor = self._db.execute(query, values)
            # Not `yield from`, which would close the cursor, perhaps after its database.
            while (row := cursor.fetchone()) is not None:
                yield row
        except sqlite3.OperationalError as error:
            raise _no_room(error) from None

    def unpacked(self, query: str, *values: object) -> Iterator[Any]:
        """For a query of one column, which was filled by `packed`."""
        return (pickle.loads(data) for (data,) in self.read(query, *values))


def packed(value: object) -> bytes:
    return pickle.dumps(value)


def _no_room(error: sqlite3.OperationalError) -> Failure:
    return Failure(
        f"cannot use a temporary file ({error}); "
        "free some space, or set TMPDIR to a folder that has room"
    )
