"""A SQLite file under derived/. It is only a view, so a damaged or older one is thrown away."""

import os
import sqlite3
import zlib
from collections.abc import Callable
from contextlib import AbstractContextManager, closing, suppress
from pathlib import Path
from typing import TypeVar

from total_recall.core.text.terms import TERMS_TOKENIZER
from total_recall.core.workspace.disk import locked, open_private
from total_recall.core.workspace.home import Workspace
from total_recall.store.document import Document

BUSY = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_PROTOCOL)
UNWRITABLE = (
    sqlite3.SQLITE_READONLY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_PERM,
)

T = TypeVar("T")

_PATIENCE_SECONDS = 30
# Raise this whenever the tables change, or what is worked out for them. The index then rebuilds.
_INDEX_VERSION = 7
FIELDS = tuple(field for field in Document._fields if field != "text")
# SQL for the text of a row of `passages`.
PASSAGE_TEXT = "(SELECT substr(text, start + 1, length) FROM texts WHERE number = passages.number)"

# The few documents that a search without filters may have to leave out.
RESTRICTED = "(status = 'deprecated' OR audience IS NOT NULL)"
# The messages that are turns of a conversation, and those of them that ask for something.
IS_TURN = "kind = 'message' AND act IN ('', 'question')"
IS_REQUEST = "kind = 'message' AND (type = 'user' OR act = 'plan')"

# Texts have a table of their own, so that ranking reads few pages. Numbers are never used twice.
_INDEX_TABLES = f"""
    PRAGMA journal_mode = WAL;
    CREATE TABLE files (name TEXT PRIMARY KEY, version, kind, saved);
    CREATE TABLE documents (
        number INTEGER PRIMARY KEY AUTOINCREMENT, {", ".join(FIELDS)},
        voice, words, names_a_time
    );
    CREATE TABLE passages (
        passage INTEGER PRIMARY KEY AUTOINCREMENT, number INTEGER, start, length, text_key
    );
    CREATE TABLE texts (number INTEGER PRIMARY KEY, text);
    CREATE TABLE links (relation, target, number, PRIMARY KEY (relation, target, number))
        WITHOUT ROWID;
    CREATE TABLE embedded (model PRIMARY KEY, through, size);
    CREATE VIRTUAL TABLE terms USING fts5 (text, content='', {TERMS_TOKENIZER});
    CREATE VIRTUAL TABLE vocabulary USING fts5vocab (terms, row);
    CREATE INDEX by_number ON passages (number);
    CREATE INDEX by_text ON passages (text_key) WHERE text_key IS NOT NULL;
    CREATE INDEX by_id ON documents (id);
    CREATE INDEX by_file ON documents (file);
    CREATE INDEX by_time ON documents (time);
    CREATE INDEX by_session ON documents (session, time, line);
    CREATE INDEX by_turn ON documents (session, time, line, host, project) WHERE {IS_TURN};
    CREATE INDEX by_request ON documents (session, time, line, host, project) WHERE {IS_REQUEST};
    CREATE INDEX by_project ON documents (project, time) WHERE {IS_TURN};
    CREATE INDEX by_voice ON documents (voice) WHERE speaker != '';
    CREATE INDEX restricted ON documents (number) WHERE {RESTRICTED}
"""
# Long enough for another process to open or close the file, and no longer.
READER_PATIENCE_SECONDS = 0.2
# A search reads thousands of pages. The write-ahead log stays while a server has the index open.
_INDEX_PRAGMAS = f"""
    PRAGMA mmap_size = {2**30}; PRAGMA cache_size = -32000;
    PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = {4 * 2**20}
"""


def error_code(error: sqlite3.Error) -> int:
    """The kind of an error, without its details."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def compact(db: sqlite3.Connection) -> None:
    db.execute("PRAGMA mmap_size = 0")  # mapped, all of the file would count as our memory
    db.execute("VACUUM")


def _means_damage(error: sqlite3.Error) -> bool:
    is_garbled = str(error).startswith("Could not decode")  # Python's own, which has no code
    return is_garbled or error_code(error) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def _schema(db: sqlite3.Connection) -> set[tuple[str, str]]:
    return set(db.execute("SELECT name, sql FROM sqlite_master"))


class Database:
    """`made_from` is all that its contents depend on, besides the user's files."""

    def __init__(
        self, workspace: Workspace, name: str, tables: str, made_from: object, pragmas: str = ""
    ) -> None:
        self.workspace = workspace
        self.path = workspace.paths.database(name)
        self._name, self._tables, self._pragmas = name, tables, pragmas
        self._version = zlib.crc32(ascii((made_from, tables)).encode()) >> 1 or 1

    def read(self, work: Callable[[sqlite3.Connection], T]) -> T:
        """Run `work` on one state of the file, or on empty tables if there is none to use."""
        dry_run = self.workspace.dry_run
        try:
            # Even a reader writes if it has to undo what a killed writer left.
            return in_transaction(
                self.existing("mode=ro" if dry_run else "mode=rw") or self.empty(), work
            )
        except sqlite3.DatabaseError as error:
            self._require_damage(error)
            # The next refresh may not come upon the same page, and would leave the damage.
            if not dry_run:
                with suppress(OSError), self.lock(wait=False) as held:
                    if held:
                        self.discard()
        return in_transaction(self.empty(), work)

    def write(self, work: Callable[[sqlite3.Connection], T], begin: str = "BEGIN IMMEDIATE") -> T:
        """Run `work` as the only writer, in one transaction. A dry run works on a copy."""
        if self.workspace.dry_run:
            return self.read(lambda db: in_transaction(self.copy_of(db), work))
        with self.lock():
            try:
                return in_transaction(self.existing() or self.anew(), work, begin)
            except sqlite3.DatabaseError as error:
                self._require_damage(error)
            return in_transaction(self.anew(), work, begin)

    def lock(self, *, wait: bool = True) -> AbstractContextManager[bool]:
        # Not the workspace's own kind of lock, which may wait for the committer.
        return locked(self.workspace.paths.lock(f"{self._name}-writer"), wait=wait)

    def existing(
        self, options: str = "mode=rw", patience: float = _PATIENCE_SECONDS
    ) -> sqlite3.Connection | None:
        """The file as it is, unless it is missing or of another version."""
        if not os.path.isfile(self.path):
            return None
        db = self._connect(f"{self.path.as_uri()}?{options}", patience)
        if db.execute("PRAGMA user_version").fetchone()[0] == self._version:
            return db
        db.close()
        return None

    def anew(self) -> sqlite3.Connection:
        """Hold the writer's lock."""
        self.discard()
        os.close(open_private(self.path, os.O_CREAT | os.O_WRONLY))
        return self.empty(self.path.as_uri())

    def empty(self, address: str = ":memory:") -> sqlite3.Connection:
        db = self._connect(address, _PATIENCE_SECONDS)
        # Its version comes last, so that a half-made file is made again.
        db.executescript(f"{self._tables}; PRAGMA user_version = {self._version}")
        return db

    def copy_of(self, db: sqlite3.Connection) -> sqlite3.Connection:
        db.backup(copy := self.empty())
        return copy

    def discard(self) -> None:
        for ending in ("-journal", "-wal", "-shm", ""):
            Path(f"{self.path}{ending}").unlink(missing_ok=True)

    def is_damaged(self, error: sqlite3.Error) -> bool:
        """Tell damage from a busy file, a full disk or a mistake in a query, and warn of it."""
        if error_code(error) in (*BUSY, *UNWRITABLE):
            return False
        if found := _means_damage(error) or not self._is_whole():
            self.workspace.warn(f"{self.path} is damaged ({error}), and must be built again")
        return found

    def _is_whole(self) -> bool:
        """A lost table or a wrong entry in an index gives the same errors as a mistake of ours."""
        try:
            with (
                closing(sqlite3.connect(f"{self.path.as_uri()}?mode=ro", uri=True)) as db,
                closing(self.empty()) as intact,
            ):
                verdict = db.execute("PRAGMA integrity_check(1)").fetchone()[0]
                return _schema(intact) <= _schema(db) and verdict == "ok"
        except sqlite3.DatabaseError as error:
            return not _means_damage(error)

    def _require_damage(self, error: sqlite3.DatabaseError) -> None:
        if not self.is_damaged(error):
            raise OSError(0, str(error), str(self.path)) from None

    def _connect(self, address: str, patience: float) -> sqlite3.Connection:
        db = sqlite3.connect(
            address, patience, isolation_level=None, check_same_thread=False, uri=True
        )
        db.executescript(self._pragmas)
        return db


def in_transaction(
    db: sqlite3.Connection, work: Callable[[sqlite3.Connection], T], begin: str = "BEGIN"
) -> T:
    """Run `work` in a transaction, and close the connection."""
    with closing(db), db:
        db.execute(begin)
        return work(db)


def index_database(workspace: Workspace) -> Database:
    # Notes give local times, so another time zone needs another index.
    made_from = _INDEX_VERSION, str(workspace.zone)
    return Database(workspace, "index", _INDEX_TABLES, made_from, _INDEX_PRAGMAS)


def index_as_it_is(database: Database) -> sqlite3.Connection | None:
    """Open the index without making or changing a file, as a dry run must."""
    has_log = os.path.exists(f"{database.path}-wal")
    options = "mode=ro&readonly_shm=1" if has_log else "immutable=1"
    return database.existing(options, READER_PATIENCE_SECONDS)


def saved_in_index(workspace: Workspace, kind: str) -> dict[tuple[str, str], str]:
    """What a kind has saved of each file, by its name and version. It may be nothing."""
    database = index_database(workspace)
    with suppress(sqlite3.DatabaseError, OSError):
        db = (
            index_as_it_is(database)
            if workspace.dry_run
            else database.existing(patience=READER_PATIENCE_SECONDS)
        )
        query = "SELECT name, version, saved FROM files WHERE kind = ?"
        rows = in_transaction(db, lambda db: db.execute(query, [kind]).fetchall()) if db else ()
        return {(name, version): saved for name, version, saved in rows}
    return {}
