"""What is stored about each file: only what the file itself says.

Which definition a call means is worked out when somebody asks, so no edit can leave an edge stale.
"""

import sqlite3
from collections.abc import Sequence
from typing import NamedTuple

from total_recall.codebase.graph.languages import BY_ENDING
from total_recall.codebase.trees.tree import Kind, Tree
from total_recall.codebase.trees.walking import File
from total_recall.core import limits
from total_recall.core.workspace.home import Workspace

# Of an impact, in calls.
DEFAULT_DEPTH = 5
# The receiver of a call that is made on a variable or an expression.
UNKNOWN = "?"


class Symbol(NamedTuple):
    """Each file has one of the kind "file", without a name, for the calls at its top level."""

    file: int
    id: str
    name: str
    # With dots, in every language.
    qualified: str
    kind: str
    line: int
    end_line: int
    signature: str = ""
    # Defined inside a function.
    is_local: bool = False
    bases: str = ""
    fewest_arguments: int = 0
    most_arguments: int = 0


class Import(NamedTuple):
    """Gives `member` of `module` the name `alias`. Either of the two may be empty."""

    file: int
    scope: str
    # "*" opens all of it, and "" names nothing.
    alias: str
    module: str
    member: str


class Call(NamedTuple):
    file: int
    caller: str
    # The caller's qualified name, or that of a namespace inside it.
    scope: str
    # Dotted names. It ends in "::" if the language says that it is no variable.
    receiver: str
    name: str
    # -1 if they were not counted.
    arguments: int
    is_macro: bool
    line: int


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


def join(*names: str) -> str:
    return ".".join(filter(None, names))


def outer(qualified: str) -> str:
    return qualified.rpartition(".")[0]


def last(qualified: str) -> str:
    return qualified.rpartition(".")[2]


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
