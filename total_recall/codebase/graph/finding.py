"""Finds symbols by id, by name, by file, or because a text mentions them."""

import os
import re
import sqlite3
from collections.abc import Sequence
from typing import NamedTuple

from total_recall.codebase.graph.languages import BY_ENDING, LANGUAGES, Symbol, last, outer
from total_recall.codebase.graph.tables import code_tree
from total_recall.codebase.walking import shown_path, tops_near, tops_of
from total_recall.core.errors import BadUsage
from total_recall.core.text.values import suggestion
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record
from total_recall.store.search.conditions import Condition, among, sql_text

_SHOWN_CANDIDATES = 20
# A name with more definitions than this says too little about which is meant.
_MOST_NAMESAKES = 3
_MOST_MENTIONS = 50
_MOST_PARTS = 20
DEFINITIONS = Condition("kind != 'file'")


class Found(NamedTuple):
    symbol: Symbol
    path: str
    top: str
    # A key of LANGUAGES.
    language: str

    @property
    def title(self) -> str:
        return self.symbol.qualified or "(top level)"

    def to_record(self) -> Record:
        symbol = self.symbol
        return {
            "id": symbol.id,
            "name": symbol.name,
            "qualified_name": symbol.qualified,
            "kind": symbol.kind,
            "language": LANGUAGES[self.language].name,
            "path": self.path,
            "line": symbol.line,
            "end_line": symbol.end_line,
            "signature": symbol.signature,
        }

    def line(self, folder: str, lines: Sequence[int] = ()) -> str:
        where = f"{shown_path(self.path, folder)}:{','.join(map(str, lines or [self.symbol.line]))}"
        return f"{self.symbol.id}  {self.symbol.kind} {self.title}  {where}"

    def shown(self, folder: str) -> str:
        return f"{self.line(folder)}\n    {self.symbol.signature}".rstrip()


def select(db: sqlite3.Connection, where: Condition, limit: int = -1) -> list[Found]:
    rows = db.execute(
        "SELECT symbols.*, path, top, language FROM symbols JOIN sources USING (file) "
        f"JOIN files ON number = symbols.file WHERE {where.sql} "
        "ORDER BY path, line, symbols.rowid LIMIT ?",
        [*where.values, limit],
    )
    return [Found(Symbol(*row[:-3]), *row[-3:]) for row in rows]


def nearest(db: sqlite3.Connection, where: Condition, folder: str) -> list[Found]:
    """In the folder's project, or else anywhere."""
    near = select(db, where & among("+top", tops_near(db, folder))) if folder else []
    return near or select(db, where)


def spelled(typed: str) -> str:
    return re.sub(r"::|->|(?<=\w)#", ".", sql_text(typed).strip()).removesuffix("()")


def one_symbol(db: sqlite3.Connection, typed: str, folder: str) -> list[Found]:
    """The symbol with an id or a name. Overloads of one name count as one."""
    name = spelled(typed)
    found = select(db, Condition("id = ?", [name])) or nearest(db, _named(name), folder)
    if not found:
        names = (row[0] for row in db.execute("SELECT DISTINCT name FROM symbols"))
        hint = suggestion(last(name), names) or "; search for a part of it"
        raise BadUsage(f"there is no symbol {typed!r} in the index{hint}")
    found = _outermost(found)
    if len({(one.path, one.symbol.qualified) for one in found}) > 1:
        lines = [f"  {one.line(folder)}" for one in found[:_SHOWN_CANDIDATES]]
        head = f"{len(found):,} symbols are called {name}; give the id of one:"
        raise BadUsage("\n".join([head, *lines, *["  ..."] * (len(found) > len(lines))]))
    return found


def matching_symbols(
    workspace: Workspace, text: str, project: str | None, limit: int
) -> list[Found]:
    """The symbols that a text names, then those of the files that it names.

    A project of None means all.
    """

    def work(db: sqlite3.Connection) -> list[Found]:
        here = Condition() if project is None else among("+top", tops_of(db, project))
        here &= Condition("NOT is_local")
        found: list[Found] = []
        for name in _identifiers(text):
            named = _outermost(select(db, _named(name) & here))
            distinct = {(one.path, one.symbol.qualified): one for one in named}
            found += distinct.values() if len(distinct) <= _MOST_NAMESAKES else []
        for path in _paths(text):
            found += _outline(db, path, here)
        return list(dict.fromkeys(found))[:limit]

    database = code_tree(workspace).database
    return database.read(work) if database.path.is_file() else []


def _named(name: str) -> Condition:
    """`a.b.c` ends a qualified name, or begins with the file or a folder that holds the rest."""
    parts = name.split(".")[-_MOST_PARTS:]
    readings, values = ["substr('.' || qualified, -length(?)) = ?"], [f".{name}"] * 2
    for count in range(1, len(parts)):
        module = "/".join(parts[:count])
        readings.append("qualified = ? AND (instr(path, ?) OR instr(path, ?))")
        values += [".".join(parts[count:]), f"/{module}.", f"/{module}/"]
    either = Condition(" OR ".join(readings), values)
    return Condition("name = ?", [parts[-1]]) & either & DEFINITIONS


def _outermost(found: list[Found]) -> list[Found]:
    """Not a constructor, say, if the class that it is named after was found too."""
    names = {one.symbol.qualified for one in found}
    return [one for one in found if outer(one.symbol.qualified) not in names]


def _identifiers(text: str) -> list[str]:
    """Words that are written as code: in backticks, called, dotted, snake_case or camelCase."""
    words = re.finditer(r"(`?)(?<![\w/])(\w+(?:(?:\.|::)\w+)*)(\((?!s\)))?", sql_text(text))
    code = (
        word[2]
        for word in words
        if word[1] or word[3] or re.search(r"[_.:]|[a-z][A-Z]|[A-Z]{2}[a-z]{2}", word[2])
    )
    return list(dict.fromkeys(map(spelled, code)))[:_MOST_MENTIONS]


def _paths(text: str) -> list[str]:
    words = (word.rstrip(".") for word in re.findall(r"[\w./@-]+", sql_text(text)))
    paths = (word.removeprefix("./") for word in words if os.path.splitext(word)[1] in BY_ENDING)
    return list(dict.fromkeys(paths))[:_MOST_MENTIONS]


def _outline(db: sqlite3.Connection, path: str, here: Condition) -> list[Found]:
    """The outermost definitions of the one file whose path ends like this, public ones first."""
    ending = f"/{path.lstrip('/')}"
    files = "number IN (SELECT number FROM files WHERE substr(path, -length(?)) = ?)"
    found = select(db, Condition(files, [ending, ending]) & here)
    if len({one.path for one in found}) > 1:
        return []
    defined = _outermost([one for one in found if one.symbol.name])
    return sorted(defined, key=lambda one: one.symbol.name.startswith("_"))
