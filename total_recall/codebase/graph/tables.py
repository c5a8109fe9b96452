"""What is stored about each file: only what the file itself says.

Which definition a call means is worked out when somebody asks, so no edit can leave an edge stale.
"""

import sqlite3
from collections.abc import Sequence

from total_recall.codebase.graph.languages import BY_ENDING, Call, Import, Symbol
from total_recall.codebase.tree import Kind, Tree
from total_recall.codebase.walking import File
from total_recall.core import limits
from total_recall.core.workspace.home import Workspace

# Of an impact, in calls.
DEFAULT_DEPTH = 5


_OF_A_FILE = "file INTEGER REFERENCES files ON DELETE CASCADE"
_TABLES = f"""
    CREATE TABLE sources ({_OF_A_FILE} PRIMARY KEY, language, has_errors);
    CREATE TABLE symbols ({_OF_A_FILE}, {", ".join(Symbol._fields[1:])});
    CREATE TABLE imports ({_OF_A_FILE}, {", ".join(Import._fields[1:])});
    CREATE TABLE calls ({_OF_A_FILE}, {", ".join(Call._fields[1:])});
    CREATE INDEX symbols_by_file ON symbols (file);
    CREATE INDEX symbols_by_id ON symbols (id);
    CREATE INDEX symbols_by_name ON symbols (name);
    CREATE INDEX symbols_by_qualified ON symbols (qualified, file);
    CREATE INDEX imports_by_file ON imports (file);
    CREATE INDEX calls_by_file ON calls (file);
    CREATE INDEX calls_by_name ON calls (name)
"""


def code_tree(workspace: Workspace) -> Tree:
    return Tree(
        workspace, Kind("code", _TABLES, 1, tuple(BY_ENDING), limits.SOURCE_FILE_BYTES, _add)
    )


def _add(db: sqlite3.Connection, number: int, file: File, text: str) -> None:
    from total_recall.codebase.graph.extracting import Extraction  # only when a file has changed

    found = Extraction(number, file.path, text)
    db.execute("INSERT INTO sources VALUES (?, ?, ?)", (number, found.key, found.has_errors))
    _insert(db, "symbols", found.symbols())
    _insert(db, "imports", found.imports)
    _insert(db, "calls", found.calls())


def _insert(db: sqlite3.Connection, table: str, rows: Sequence[tuple[object, ...]]) -> None:
    if rows:
        db.executemany(f"INSERT INTO {table} VALUES ({','.join('?' * len(rows[0]))})", rows)
