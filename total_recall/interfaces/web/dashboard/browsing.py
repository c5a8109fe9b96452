"""Reads the index a page at a time."""

import sqlite3
from collections import Counter
from collections.abc import Iterable

from total_recall.store.document import Document
from total_recall.store.search.database import Condition, among, select
from total_recall.store.search.lookup import turns_beside

_TURNS_AROUND = (-2, -1, 1, 2)


def count_kinds(db: sqlite3.Connection, allowed: Condition) -> Counter[str]:
    sql = f"SELECT kind, count(*) FROM documents WHERE {allowed.sql} GROUP BY kind"
    return Counter(dict(db.execute(sql, allowed.values).fetchall()))


def projects(db: sqlite3.Connection) -> list[str]:
    rows = db.execute("SELECT DISTINCT project FROM documents WHERE project != ''")
    return sorted(project for (project,) in rows)


def newest(db: sqlite3.Connection, allowed: Condition, start: int, size: int) -> list[Document]:
    return _slice(db, allowed, "time DESC, number DESC", start, size)


class Conversation:
    """All the messages of one message's session."""

    def __init__(self, db: sqlite3.Connection, message: Document) -> None:
        self._db = db
        self._message = message
        self._own = Condition(
            "session = ? AND kind = 'message' AND host = ? AND project = ?",
            (message.session, message.host, message.project),
        )

    def length(self) -> int:
        return self._count(self._own)

    def place(self) -> int:
        """How many come before the message."""
        earlier = Condition("(time, line) < (?, ?)", (self._message.time, self._message.line))
        return self._count(self._own & earlier)

    def turns(self, start: int, size: int) -> list[Document]:
        return _slice(self._db, self._own, "time, line", start, size)

    def _count(self, which: Condition) -> int:
        sql = f"SELECT count(*) FROM documents WHERE {which.sql}"
        return int(self._db.execute(sql, which.values).fetchone()[0])


def excerpts(db: sqlite3.Connection, ids: Iterable[str]) -> list[list[Document]]:
    """Messages with the turns around them. Those that stand close together share an excerpt."""
    found: list[set[Document]] = []
    for number, message in select(db, among("id", ids)).items():
        turns = {message, *turns_beside(db, number, _TURNS_AROUND)}
        if overlapping := next((excerpt for excerpt in found if excerpt & turns), None):
            overlapping |= turns
        else:
            found.append(turns)
    return [sorted(turns, key=lambda turn: (turn.time, turn.line)) for turns in found]


def _slice(
    db: sqlite3.Connection, which: Condition, order: str, start: int, size: int
) -> list[Document]:
    sql = f"SELECT number FROM documents WHERE {which.sql} ORDER BY {order} LIMIT ? OFFSET ?"
    numbers = [number for (number,) in db.execute(sql, [*which.values, size, start])]
    found = select(db, among("number", numbers))
    return [found[number] for number in numbers]
