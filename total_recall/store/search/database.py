"""The index's tables, and reading documents back from them."""

import json
import sqlite3
import zlib
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from total_recall.core.workspace.home import Workspace
from total_recall.store.search.document import Document, Filters

# Raise this whenever the tables change, or what is worked out for them. The index then rebuilds.
_VERSION = 3

FIELDS = tuple(field for field in Document._fields if field != "text")
# Where a document has the fields that are stored as JSON.
LIST_PLACES = tuple(map(Document._fields.index, ("tags", "sources", "audience")))

TERMS_TOKENIZER = """tokenize="porter unicode61 remove_diacritics 2 categories 'L* N* Co M*'" """

# The few documents that a search without filters may have to leave out.
RESTRICTED = "(status = 'deprecated' OR audience IS NOT NULL)"

# Texts have a table of their own, so that ranking reads few pages. Numbers are never used twice.
_TABLES = f"""
    CREATE TABLE files (name TEXT PRIMARY KEY, version, place);
    CREATE TABLE documents (
        number INTEGER PRIMARY KEY AUTOINCREMENT, {", ".join(FIELDS)},
        voice, words, names_a_time, text_key
    );
    CREATE TABLE texts (number INTEGER PRIMARY KEY, text);
    CREATE TABLE links (relation, target, number, PRIMARY KEY (relation, target, number))
        WITHOUT ROWID;
    CREATE TABLE embedded (model PRIMARY KEY, through, size);
    CREATE VIRTUAL TABLE terms USING fts5 (text, content='', {TERMS_TOKENIZER});
    CREATE INDEX by_id ON documents (id);
    CREATE INDEX by_file ON documents (file);
    CREATE INDEX by_time ON documents (time);
    CREATE INDEX by_text ON documents (text_key);
    CREATE INDEX by_turn ON documents (session, time, line, host, project);
    CREATE INDEX by_voice ON documents (voice) WHERE speaker != '';
    CREATE INDEX restricted ON documents (number) WHERE {RESTRICTED};
"""


class Condition(NamedTuple):
    """Part of a WHERE clause about the table `documents`."""

    sql: str = "1"
    values: Sequence[object] = ()
    bars_only_restricted: bool = False

    def __and__(self, other: "Condition") -> "Condition":
        return Condition(f"({self.sql}) AND ({other.sql})", (*self.values, *other.values))


def version(workspace: Workspace) -> int:
    """Notes give local times, so another time zone needs another index."""
    return zlib.crc32(f"{_VERSION} {workspace.zone}".encode()) >> 1 or 1


def stored_version(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def create_tables(db: sqlite3.Connection, workspace: Workspace) -> None:
    db.executescript(f"BEGIN; {_TABLES} PRAGMA user_version = {version(workspace)}; COMMIT;")


def among(column: str, values: Iterable[object]) -> Condition:
    return Condition(f"{column} IN (SELECT value FROM json_each(?))", [json.dumps(list(values))])


def linked(relation: str, targets: Iterable[str]) -> Condition:
    """`relation` is "cites", "rule from", "tagged" or "replaced by"."""
    target = among("target", targets)
    return Condition(
        f"documents.number IN (SELECT number FROM links WHERE relation = ? AND {target.sql})",
        [relation, *target.values],
    )


def allowed_by(filters: Filters) -> Condition:
    condition = Condition("status != 'deprecated'")
    if filters.audience is not None:
        condition &= meant_for(filters.audience)
    condition = condition._replace(bars_only_restricted=True)  # until more is joined to it
    if filters.kinds:
        condition &= among("kind", filters.kinds)
    if filters.project is not None:
        condition &= Condition("project IN ('', ?)", [storable(filters.project)])
    if filters.host:
        condition &= Condition(
            """host = ? OR EXISTS (
                SELECT 1 FROM json_each(documents.sources) AS source
                CROSS JOIN documents AS cited ON cited.id = +source.value WHERE cited.host = ?
            )""",
            [storable(filters.host)] * 2,
        )
    for tag in map(as_tag, filters.tags):
        tagged = linked("tagged", [tag])
        condition &= Condition(f"type = ? OR {tagged.sql}", [storable(tag), *tagged.values])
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


def storable(text: str) -> str:
    """JSON and file names can hold half a character. SQLite cannot."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def _document(row: Sequence[Any]) -> Document:
    fields = list(row)
    for place in LIST_PLACES:
        fields[place] = tuple(json.loads(fields[place])) if fields[place] else ()
    return Document._make(fields)
