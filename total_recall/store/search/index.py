"""Opens the index and keeps it current."""

import os
import sqlite3
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from functools import partial
from typing import NamedTuple, TypeVar

from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.layout import Layout
from total_recall.store.database import (
    BUSY,
    READER_PATIENCE_SECONDS,
    UNWRITABLE,
    Database,
    error_code,
    in_transaction,
    index_as_it_is,
    index_database,
)
from total_recall.store.kinds import files_in, places
from total_recall.store.search.database import sql_text

T = TypeVar("T")


class File(NamedTuple):
    kind: str
    path: str
    version: str


def refresh(workspace: Workspace) -> None:
    """Index whatever has changed, waiting for any other writer. A dry run does nothing."""
    if not workspace.dry_run:
        write(workspace, lambda db: None)


def write(workspace: Workspace, work: Callable[[sqlite3.Connection], T]) -> T:
    """Run `work` on the current index, as its only writer, and in no transaction."""
    return index_database(workspace).write(lambda db: work(_update(db, workspace)), begin="")


def read(
    workspace: Workspace, work: Callable[[sqlite3.Connection], T], *, quiet: bool = False
) -> T:
    """Run `work` on one state of the index: the current one, unless a writer is busy.

    `quiet` is for reads that the user did not ask for, and need not be warned about.
    """
    database = index_database(workspace)
    if not workspace.dry_run:
        try:
            return in_transaction(_current(database, quiet), work)
        except sqlite3.DatabaseError as error:
            if database.is_damaged(error):
                with suppress(OSError, sqlite3.DatabaseError):
                    return in_transaction(_current(database, quiet, anew=True), work)
            elif error_code(error) not in (*BUSY, *UNWRITABLE):
                workspace.warn(f"{database.path}: {error}; if that lasts, delete the file")
        except OSError:
            pass
    try:
        return in_transaction(_without_writing(database), work)
    except sqlite3.DatabaseError:
        return in_transaction(_update(database.empty(), workspace), work)


def indexed_files(paths: Layout) -> dict[str, File]:
    """By the name that `Layout.show` gives them, so that a workspace can move."""
    base = os.path.join(paths.base, "")
    return {
        sql_text(path.removeprefix(base)): File(place.kind, path, version)
        for place in reversed(places(paths))
        if place.is_indexed
        for path, version in files_in(place).items()
    }


def changed_files(db: sqlite3.Connection, listed: Mapping[str, File]) -> dict[str, File | None]:
    """By name. None stands for a file that is gone."""
    known = dict(db.execute("SELECT name, version FROM files"))
    changed = {name: file for name, file in listed.items() if known.get(name) != file.version}
    return {**dict.fromkeys(known.keys() - listed.keys()), **changed}


def _current(database: Database, quiet: bool, *, anew: bool = False) -> sqlite3.Connection:
    workspace = database.workspace
    existing = partial(database.existing, patience=READER_PATIENCE_SECONDS)
    if not anew and (db := existing()):
        if not changed_files(db, indexed_files(workspace.paths)):
            return db
        db.close()
    with database.lock(wait=False) as held:
        if held:
            try:
                return _update((None if anew else existing()) or database.anew(), workspace)
            except sqlite3.OperationalError as error:
                if error_code(error) not in BUSY:
                    raise
    if not quiet:
        workspace.warn("the index is being written, so the latest changes may be missing")
    return existing() or database.empty()


def _without_writing(database: Database) -> sqlite3.Connection:
    """For dry runs and read-only workspaces. What has changed is indexed in a copy in memory."""
    if (db := index_as_it_is(database)) is None:
        return _update(database.empty(), database.workspace)
    if not changed_files(db, indexed_files(database.workspace.paths)):
        return db
    with closing(db):
        return _update(database.copy_of(db), database.workspace)


def _update(db: sqlite3.Connection, workspace: Workspace) -> sqlite3.Connection:
    if changed := changed_files(db, indexed_files(workspace.paths)):
        from total_recall.store.search.indexing import update

        update(db, workspace, changed)
    return db
