"""Opens the index, keeps it current, and reads documents from it by what is known about them."""

import os
import sqlite3
import threading
from collections.abc import Callable, Collection
from contextlib import closing, suppress
from functools import partial
from typing import TypeVar

from total_recall.core.workspace.files import version_of
from total_recall.core.workspace.home import Layout, Workspace
from total_recall.store.database import (
    BUSY,
    IS_REQUEST,
    IS_TURN,
    READER_PATIENCE_SECONDS,
    UNWRITABLE,
    Database,
    error_code,
    in_transaction,
    index_as_it_is,
    index_database,
)
from total_recall.store.document import Document, Kind
from total_recall.store.kinds.places import files_in, places
from total_recall.store.search.conditions import Condition, File, among, linked, select, sql_text

T = TypeVar("T")


def refresh(workspace: Workspace, kind: str = "") -> None:
    """Index whatever has changed, waiting for any other writer. A dry run does nothing."""
    if not workspace.dry_run:
        index_database(workspace).write(lambda db: _update(db, workspace, kind), begin="")


def write(workspace: Workspace, work: Callable[[sqlite3.Connection], T]) -> T:
    """Run `work` on the current index, as its only writer, and in no transaction."""
    return index_database(workspace).write(lambda db: work(_update(db, workspace)), begin="")


def read(
    workspace: Workspace,
    work: Callable[[sqlite3.Connection], T],
    *,
    quiet: bool = False,
    kind: str = "",
) -> T:
    """Run `work` on one state of the index: the current one, unless a writer is busy.

    `quiet` is for reads that the user did not ask for, and need not be warned about.
    With a `kind` of record, only its files are brought up to date.
    """
    database = index_database(workspace)
    if not workspace.dry_run:
        try:
            return in_transaction(_current(database, quiet, kind), work)
        except sqlite3.DatabaseError as error:
            if database.is_damaged(error):
                with suppress(OSError, sqlite3.DatabaseError):
                    return in_transaction(_current(database, quiet, kind, anew=True), work)
            elif error_code(error) not in (*BUSY, *UNWRITABLE):
                workspace.warn(f"{database.path}: {error}; if that lasts, delete the file")
        except OSError:
            pass
    try:
        return in_transaction(_without_writing(database, kind), work)
    except sqlite3.DatabaseError:
        return in_transaction(_update(database.empty(), workspace, kind), work)


def indexed_files(paths: Layout, kind: str = "") -> dict[str, File]:
    """By the name that `Layout.show` gives them, so that a workspace can move."""
    base = os.path.join(paths.base, "")
    return {
        sql_text(path.removeprefix(base)): File(place.kind, path, version)
        for place in reversed(places(paths))
        if place.is_indexed and kind in ("", place.kind)
        for path, version in files_in(place).items()
    }


def changed_files(db: sqlite3.Connection, paths: Layout, kind: str = "") -> dict[str, File | None]:
    """By name. None stands for a file that is gone."""
    return _changes_from(db, indexed_files(paths, kind), kind)


def _changes_from(
    db: sqlite3.Connection, listed: dict[str, File], kind: str = ""
) -> dict[str, File | None]:
    known = dict(db.execute("SELECT name, version FROM files WHERE ? IN ('', kind)", [kind]))
    changed = {name: file for name, file in listed.items() if known.get(name) != file.version}
    return {**dict.fromkeys(known.keys() - listed.keys()), **changed}


def _current(
    database: Database, quiet: bool, kind: str, *, anew: bool = False
) -> sqlite3.Connection:
    workspace = database.workspace
    existing = partial(database.existing, patience=READER_PATIENCE_SECONDS)
    if not anew and (db := existing()):
        if not changed_files(db, workspace.paths, kind):
            return db
        db.close()
    with database.lock(wait=False) as held:
        if held:
            try:
                return _update((None if anew else existing()) or database.anew(), workspace, kind)
            except sqlite3.OperationalError as error:
                if error_code(error) not in BUSY:
                    raise
    if not quiet:
        workspace.warn("the index is being written, so the latest changes may be missing")
    return existing() or database.empty()


def _without_writing(database: Database, kind: str) -> sqlite3.Connection:
    """For dry runs and read-only workspaces. What has changed is indexed in a copy in memory."""
    if (db := index_as_it_is(database)) is None:
        return _update(database.empty(), database.workspace, kind)
    if not changed_files(db, database.workspace.paths, kind):
        return db
    with closing(db):
        return _update(database.copy_of(db), database.workspace, kind)


def _update(db: sqlite3.Connection, workspace: Workspace, kind: str = "") -> sqlite3.Connection:
    if changed := changed_files(db, workspace.paths, kind):
        from total_recall.store.search.indexing import update

        update(db, workspace, changed)
    return db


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
        return read(self._workspace, work)

    def _is_current(self, db: sqlite3.Connection) -> bool:
        files = indexed_files(self._workspace.paths)
        if files != self._agreed:
            self._agreed = None if _changes_from(db, files) else files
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


def documents(
    workspace: Workspace,
    *,
    ids: Collection[str] | None = None,
    session: str | None = None,
    project: str | None = None,
    citing: Collection[str] | None = None,
    kinds: Collection[Kind] | None = None,
) -> list[Document]:
    """Those that meet every given condition, from old to new, deprecated ones included.

    `project` is exact, and leaves global memory out. An id may stand in several files. To be sure
    of the latest changes while other commands run, call `index.refresh` first.
    """
    condition = Condition()
    if ids is not None:
        condition &= among("id", ids)
    if session is not None:
        condition &= Condition("session = ? AND kind = 'message'", [sql_text(session)])
    if project is not None:
        condition &= Condition("project = ?", [sql_text(project)])
    if citing is not None:
        condition &= linked("cites", citing)
    if kinds is not None:
        condition &= among("kind", kinds)
    return read(workspace, lambda db: list(select(db, condition).values()))


def turn_beside(steps: int, *, only_requests: bool = False, row: str = "documents") -> str:
    """SQL for the number of the message so many turns after a row of `documents`, or before."""
    sign, order = (">", "ASC") if steps > 0 else ("<", "DESC")
    index, wanted = ("by_request", IS_REQUEST) if only_requests else ("by_turn", IS_TURN)
    return f"""CASE {row}.kind WHEN 'message' THEN (
        SELECT number FROM documents AS other INDEXED BY {index}
        WHERE {wanted} AND session = {row}.session
            AND (time, line) {sign} ({row}.time, {row}.line)
            AND host = {row}.host AND project = {row}.project
        ORDER BY time {order}, line {order} LIMIT 1 OFFSET {abs(steps) - 1}
    ) END"""


def turns_beside(db: sqlite3.Connection, number: int, steps: Collection[int]) -> list[Document]:
    columns = ", ".join(map(turn_beside, steps)) or "NULL"
    numbers = db.execute(f"SELECT {columns} FROM documents WHERE number = ?", [number]).fetchone()
    return list(select(db, among("number", numbers)).values())


def exchange_around(db: sqlite3.Connection, number: int) -> tuple[Document | None, Document | None]:
    """The request that a message follows, and the last that the agent said to it."""
    query = f"""SELECT {turn_beside(-1, only_requests=True)}, {LAST_TURN}
        FROM {WITH_NEXT_REQUEST} WHERE documents.number = ?"""
    numbers = db.execute(query, [number]).fetchone()
    found = select(db, among("number", numbers))
    request, last = map(found.get, numbers)
    return request, last if last and last.type == "assistant" else None


# An agent talks while it works. Its answer is the last turn before the next request.
WITH_NEXT_REQUEST = f"""documents LEFT JOIN documents AS following
    ON following.number = {turn_beside(1, only_requests=True)}"""
LAST_TURN = f"""CASE WHEN following.number THEN {turn_beside(-1, row="following")} ELSE (
    SELECT number FROM documents AS other INDEXED BY by_turn
    WHERE {IS_TURN} AND (session, host, project)
        = (documents.session, documents.host, documents.project)
    ORDER BY time DESC, line DESC LIMIT 1
) END"""
