"""Conditions on the index's documents, and how a document is read back from its row."""

import json
import sqlite3
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from total_recall.store.document import Document, Filters

# Where a document has the fields that are stored as JSON.
LIST_PLACES = tuple(map(Document._fields.index, ("tags", "sources", "audience")))


class Condition(NamedTuple):
    """Part of a WHERE clause about the table `documents`."""

    sql: str = "1"
    values: Sequence[object] = ()
    bars_only_restricted: bool = False

    def __and__(self, other: "Condition") -> "Condition":
        return Condition(f"({self.sql}) AND ({other.sql})", (*self.values, *other.values))


def among(column: str, values: Iterable[object]) -> Condition:
    return Condition(f"{column} IN (SELECT value FROM json_each(?))", [json.dumps(list(values))])


def holding(passages: Iterable[int]) -> Condition:
    chosen = among("passage", passages)
    return chosen._replace(sql=f"number IN (SELECT number FROM passages WHERE {chosen.sql})")


def linked(relation: str, targets: Iterable[str]) -> Condition:
    """`relation` is "cites", "rule from", "tagged" or "replaced by"."""
    target = among("target", targets)
    return Condition(
        f"documents.number IN (SELECT number FROM links WHERE relation = ? AND {target.sql})",
        [relation, *target.values],
    )


def allowed_by(filters: Filters) -> Condition:
    condition = Condition(f"status {'=' if filters.dropped else '!='} 'deprecated'")
    if filters.audience is not None:
        condition &= meant_for(filters.audience)
    condition = condition._replace(
        bars_only_restricted=not filters.dropped
    )  # until more is joined to it
    if filters.kinds:
        condition &= among("kind", filters.kinds)
    if filters.project is not None:
        condition &= Condition("project IN ('', ?)", [sql_text(filters.project)])
    if filters.host:
        condition &= Condition(
            """host = ? OR EXISTS (
                SELECT 1 FROM json_each(documents.sources) AS source
                CROSS JOIN documents AS cited ON cited.id = +source.value WHERE cited.host = ?
            )""",
            [sql_text(filters.host)] * 2,
        )
    for tag in map(as_tag, filters.tags):
        tagged = linked("tagged", [tag])
        condition &= Condition(f"type = ? OR {tagged.sql}", [sql_text(tag), *tagged.values])
    if filters.since:  # the + keeps SQLite from preferring the index of times to a better one
        condition &= Condition("+time >= ?", [filters.since.timestamp()])
    if filters.until:
        condition &= Condition("+time < ?", [filters.until.timestamp()])
    return condition


def meant_for(audience: Iterable[str]) -> Condition:
    asking = among("kept_for.value", audience)
    others = f"SELECT 1 FROM json_each(audience) AS kept_for WHERE NOT {asking.sql}"
    return Condition(f"audience IS NULL OR NOT EXISTS ({others})", asking.values)


def select(db: sqlite3.Connection, condition: Condition) -> dict[int, Document]:
    """By their number in the index, from old to new."""
    rows = db.execute(
        f"SELECT number, {', '.join(Document._fields)} FROM documents JOIN texts USING (number) "
        f"WHERE {condition.sql} ORDER BY +time, line, number",
        condition.values,
    )
    return {row[0]: _document(row[1:]) for row in rows}


def as_tag(written: str) -> str:
    return written.strip().removeprefix("#").casefold()


def sql_text(text: str) -> str:
    """JSON and file names can hold half a character. SQLite cannot."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def _document(row: Sequence[Any]) -> Document:
    fields = list(row)
    for place in LIST_PLACES:
        fields[place] = tuple(json.loads(fields[place])) if fields[place] else ()
    return Document._make(fields)


class File(NamedTuple):
    kind: str
    path: str
    version: str
