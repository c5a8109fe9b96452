"""Stored documents by what is known about them, with no ranking."""

import sqlite3
from collections.abc import Collection

from total_recall.core.workspace.home import Workspace
from total_recall.store.document import Document, Kind
from total_recall.store.search import index
from total_recall.store.search.database import Condition, among, linked, select, sql_text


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
    return index.read(workspace, lambda db: list(select(db, condition).values()))


def turn_beside(steps: int) -> str:
    """SQL for the number of the message so many turns after the row of `documents`, or before."""
    sign, order = (">", "ASC") if steps > 0 else ("<", "DESC")
    return f"""CASE kind WHEN 'message' THEN (
        SELECT other.number FROM documents AS other INDEXED BY by_turn
        WHERE other.session = documents.session
            AND (other.time, other.line) {sign} (documents.time, documents.line)
            AND other.host = documents.host AND other.project = documents.project
        ORDER BY other.time {order}, other.line {order} LIMIT 1 OFFSET {abs(steps) - 1}
    ) END"""


def turns_beside(db: sqlite3.Connection, number: int, steps: Collection[int]) -> list[Document]:
    columns = ", ".join(map(turn_beside, steps)) or "NULL"
    numbers = db.execute(f"SELECT {columns} FROM documents WHERE number = ?", [number]).fetchone()
    return list(select(db, among("number", numbers)).values())
