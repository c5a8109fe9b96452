"""A tree's SQLite file. It is only a view, so a damaged or older one is thrown away.

It has a rollback journal and no write-ahead log, so that reading it creates no file.
"""

import os
import sqlite3
import zlib
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import TypeVar

from total_recall.core.outside.databases import is_damaged
from total_recall.core.workspace.disk import open_private
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.locks import locked

T = TypeVar("T")

_PATIENCE_SECONDS = 30
# Readers wait only once a writer's changes outgrow this, or while it commits.
_CACHE_KB = 256_000
_FILES = """
    CREATE TABLE files (
        number INTEGER PRIMARY KEY, path TEXT UNIQUE, top TEXT, project TEXT, stamp, digest, skipped
    );
    CREATE INDEX files_by_top ON files (top, project);
"""


class Database:
    def __init__(self, workspace: Workspace, name: str, tables: str, version: int) -> None:
        self.path = workspace.paths.database(name)
        self._workspace = workspace
        self._lock = workspace.paths.state / "locks" / f"{name}-writer.lock"
        self._tables = _FILES + tables
        # What was indexed before the user excluded it must not be shown afterwards.
        made_from = (version, self._tables, workspace.settings.privacy.exclude_projects)
        self._version = zlib.crc32(ascii(made_from).encode()) >> 1 or 1

    def read(self, work: Callable[[sqlite3.Connection], T]) -> T:
        """Run `work` on one state of the file, or on empty tables if there is none to use."""
        try:
            return _run(self._existing() or self._create(":memory:"), work, "BEGIN")
        except sqlite3.DatabaseError as error:
            self._require_damage(error)
            # The next refresh may not come upon the same page, and would leave the damage.
            if not self._workspace.dry_run:
                with suppress(OSError), locked(self._lock, wait=False) as held:
                    if held:
                        self._discard()
        return _run(self._create(":memory:"), work, "BEGIN")

    def write(self, work: Callable[[sqlite3.Connection], T]) -> T:
        """Run `work` as the only writer, in one transaction. A dry run works on a copy."""
        if self._workspace.dry_run:
            return self.read(lambda db: _run(_copy(db), work, "BEGIN"))
        with locked(self._lock):
            try:
                return _run(self._existing() or self._anew(), work, "BEGIN IMMEDIATE")
            except sqlite3.DatabaseError as error:
                self._require_damage(error)
            return _run(self._anew(), work, "BEGIN IMMEDIATE")

    def _existing(self) -> sqlite3.Connection | None:
        if not self.path.is_file():
            return None
        # Even a reader writes if it has to undo what a killed writer left.
        db = _connect(f"{self.path.as_uri()}?mode={'ro' if self._workspace.dry_run else 'rw'}")
        if db.execute("PRAGMA user_version").fetchone()[0] == self._version:
            return db
        db.close()
        return None

    def _discard(self) -> None:
        for ending in ("-journal", ""):
            Path(f"{self.path}{ending}").unlink(missing_ok=True)

    def _anew(self) -> sqlite3.Connection:
        self._discard()
        os.close(open_private(self.path, os.O_CREAT | os.O_WRONLY))
        return self._create(self.path.as_uri())

    def _create(self, address: str) -> sqlite3.Connection:
        db = _connect(address)
        db.executescript(f"BEGIN; {self._tables}; PRAGMA user_version = {self._version}; COMMIT;")
        return db

    def _require_damage(self, error: sqlite3.DatabaseError) -> None:
        if not is_damaged(self.path, error, lambda: self._create(":memory:")):
            raise OSError(0, str(error), str(self.path)) from None
        self._workspace.warn(f"{self.path} is damaged ({error}), and must be built again")


def _connect(address: str) -> sqlite3.Connection:
    db = sqlite3.connect(address, _PATIENCE_SECONDS, isolation_level=None, uri=True)
    db.executescript(
        f"PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON; PRAGMA cache_size = -{_CACHE_KB}"
    )
    return db


def _copy(db: sqlite3.Connection) -> sqlite3.Connection:
    copy = _connect(":memory:")
    db.backup(copy)
    return copy


def _run(db: sqlite3.Connection, work: Callable[[sqlite3.Connection], T], begin: str) -> T:
    with closing(db):
        db.execute(begin)
        result = work(db)
        db.commit()
        return result
