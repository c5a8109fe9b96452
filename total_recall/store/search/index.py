"""Opens the index and keeps it current. It is only a view, so a damaged one is thrown away."""

import contextlib
import os
import sqlite3
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, closing
from pathlib import Path
from typing import TypeVar

from total_recall.core.outside.databases import BUSY, UNWRITABLE, error_code, is_damaged
from total_recall.core.workspace.disk import open_private
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.locks import locked
from total_recall.store.search.database import create_tables, storable, stored_version, version
from total_recall.store.search.places import File, indexed_files

T = TypeVar("T")

_WRITER_PATIENCE_SECONDS = 30
# Long enough for another process to open or close the file, and no longer.
_READER_PATIENCE_SECONDS = 0.2
_MAPPED_BYTES = 2**30
# The write-ahead log stays while a server has the index open.
_KEPT_LOG_BYTES = 4 * 2**20


def refresh(workspace: Workspace) -> None:
    """Index whatever has changed, waiting for any other writer. A dry run does nothing."""
    if not workspace.dry_run:
        write(workspace, lambda db: None)


def write(workspace: Workspace, work: Callable[[sqlite3.Connection], T]) -> T:
    """Run `work` on the current index, as its only writer."""
    with writer_lock(workspace):
        try:
            with closing(_writable(workspace, _WRITER_PATIENCE_SECONDS)) as db:
                _update(db, workspace)
                return work(db)
        except sqlite3.DatabaseError as error:
            if not _needs_rebuilding(workspace, error):
                raise OSError(0, str(error), str(index_file(workspace))) from None
        _discard(workspace)
        with closing(_writable(workspace, _WRITER_PATIENCE_SECONDS)) as db:
            _update(db, workspace)
            return work(db)


def read(
    workspace: Workspace, work: Callable[[sqlite3.Connection], T], *, quiet: bool = False
) -> T:
    """Run `work` on one state of the index: the current one, unless a writer is busy.

    `quiet` is for reads that the user did not ask for, and need not be warned about.
    """
    if not workspace.dry_run:
        try:
            return _run(_current(workspace, quiet), work)
        except sqlite3.DatabaseError as error:
            if _needs_rebuilding(workspace, error):
                with contextlib.suppress(OSError, sqlite3.DatabaseError):
                    return _run(_current(workspace, quiet, anew=True), work)
            elif error_code(error) not in (*BUSY, *UNWRITABLE):
                workspace.warn(f"{index_file(workspace)}: {error}; if that lasts, delete the file")
        except OSError:
            pass
    try:
        return _run(_without_writing(workspace), work)
    except sqlite3.DatabaseError:
        return _run(_update(_empty(workspace), workspace), work)


def index_file(workspace: Workspace) -> Path:
    return workspace.paths.database("index")


def writer_lock(workspace: Workspace, *, wait: bool = True) -> AbstractContextManager[bool]:
    # Not the workspace's own kind of lock, which may wait for the committer.
    return locked(workspace.paths.state / "locks" / "index-writer.lock", wait=wait)


def existing(workspace: Workspace, options: str = "mode=rw") -> sqlite3.Connection | None:
    """The index as it is, unless it is missing or of another version."""
    if not os.path.isfile(index_file(workspace)):
        return None
    db = _connect(f"{index_file(workspace).as_uri()}?{options}", _READER_PATIENCE_SECONDS)
    if stored_version(db) == version(workspace):
        return db
    db.close()
    return None


def is_current(db: sqlite3.Connection, files: Mapping[str, File]) -> bool:
    return not _changed(db, files)


def in_one_state(db: sqlite3.Connection, work: Callable[[sqlite3.Connection], T]) -> T:
    db.execute(f"PRAGMA mmap_size = {_MAPPED_BYTES}")  # a search reads thousands of pages
    with db:
        db.execute("BEGIN")
        return work(db)


def _needs_rebuilding(workspace: Workspace, error: sqlite3.Error) -> bool:
    if found := is_damaged(index_file(workspace), error, lambda: _empty(workspace)):
        workspace.warn(f"{index_file(workspace)} is damaged ({error}), and is built again")
    return found


def _run(db: sqlite3.Connection, work: Callable[[sqlite3.Connection], T]) -> T:
    with closing(db):
        return in_one_state(db, work)


def _current(workspace: Workspace, quiet: bool, *, anew: bool = False) -> sqlite3.Connection:
    if not anew and (db := existing(workspace)):
        if is_current(db, indexed_files(workspace.paths)):
            return db
        db.close()
    with writer_lock(workspace, wait=False) as held:
        if held:
            if anew:
                _discard(workspace)
            try:
                return _update(_writable(workspace, _READER_PATIENCE_SECONDS), workspace)
            except sqlite3.OperationalError as error:
                if error_code(error) not in BUSY:
                    raise
    if not quiet:
        workspace.warn("the index is being written, so the latest changes may be missing")
    return existing(workspace) or _empty(workspace)


def _without_writing(workspace: Workspace) -> sqlite3.Connection:
    """For dry runs and read-only workspaces. What has changed is indexed in a copy in memory."""
    has_log = os.path.exists(f"{index_file(workspace)}-wal")
    db = existing(workspace, "mode=ro&readonly_shm=1" if has_log else "immutable=1")
    if db and is_current(db, indexed_files(workspace.paths)):
        return db
    copy = _empty(workspace)
    if db:
        with closing(db):
            db.backup(copy)
    return _update(copy, workspace)


def _writable(workspace: Workspace, patience: float) -> sqlite3.Connection:
    """Hold the writer's lock."""
    if db := existing(workspace):
        db.execute(f"PRAGMA busy_timeout = {int(patience * 1000)}")
    else:
        _discard(workspace)
        os.close(open_private(index_file(workspace), os.O_CREAT | os.O_WRONLY))
        db = _connect(index_file(workspace).as_uri(), patience)
        db.execute("PRAGMA journal_mode = WAL")
        create_tables(db, workspace)
    db.executescript("PRAGMA synchronous = NORMAL; PRAGMA cache_size = -32000")
    db.execute(f"PRAGMA journal_size_limit = {_KEPT_LOG_BYTES}")
    return db


def _empty(workspace: Workspace) -> sqlite3.Connection:
    db = _connect(":memory:", 0)
    create_tables(db, workspace)
    return db


def _connect(address: str, patience: float) -> sqlite3.Connection:
    return sqlite3.connect(
        address, patience, isolation_level=None, check_same_thread=False, uri=True
    )


def _discard(workspace: Workspace) -> None:
    for ending in ("-wal", "-shm", ""):
        Path(f"{index_file(workspace)}{ending}").unlink(missing_ok=True)


def _changed(db: sqlite3.Connection, listed: Mapping[str, File]) -> dict[str, File | None]:
    """By name. None stands for a file that is gone."""
    files = {storable(name): file for name, file in listed.items()}
    gone: dict[str, File | None] = {}
    for name, indexed in db.execute("SELECT name, version FROM files"):
        if (file := files.get(name)) is None:
            gone[name] = None
        elif file.version == indexed:
            del files[name]
    return gone | files


def _update(db: sqlite3.Connection, workspace: Workspace) -> sqlite3.Connection:
    if changed := _changed(db, indexed_files(workspace.paths)):
        from total_recall.store.search.indexing import update  # loads every parser

        update(db, workspace, changed)
    return db
