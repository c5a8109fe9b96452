"""Tells a damaged SQLite file from a busy one, a full disk or a mistake in a query."""

import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

BUSY = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_PROTOCOL)
UNWRITABLE = (
    sqlite3.SQLITE_READONLY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_PERM,
)


def error_code(error: sqlite3.Error) -> int:
    """The kind of an error, without its details."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def is_damaged(path: Path, error: sqlite3.Error, empty: Callable[[], sqlite3.Connection]) -> bool:
    """`error` came from using the file. `empty` makes the tables that it should have."""
    if error_code(error) in (*BUSY, *UNWRITABLE):
        return False
    if _means_damage(error):
        return True
    # A lost table or a wrong entry in an index gives the same errors as a mistake of ours.
    try:
        with (
            closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as db,
            closing(empty()) as intact,
        ):
            is_whole = _schema(intact) <= _schema(db)
            return not is_whole or db.execute("PRAGMA integrity_check(1)").fetchone()[0] != "ok"
    except sqlite3.DatabaseError as second:
        return _means_damage(second)


def _means_damage(error: sqlite3.Error) -> bool:
    is_garbled = str(error).startswith("Could not decode")  # Python's own, which has no code
    return is_garbled or error_code(error) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def _schema(db: sqlite3.Connection) -> set[tuple[str, str]]:
    return set(db.execute("SELECT name, sql FROM sqlite_master"))
