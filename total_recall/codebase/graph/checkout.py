"""The stored rows of one family of languages in one checkout, each read once and when needed."""

import sqlite3
from collections import defaultdict
from collections.abc import Container
from functools import cache, cached_property

from total_recall.codebase.graph.languages import LANGUAGES
from total_recall.codebase.graph.modules import Modules
from total_recall.codebase.graph.tables import Call, Import, Symbol


class Checkout:
    def __init__(self, db: sqlite3.Connection, top: str, family: str) -> None:
        self._db = db
        stored = (
            "SELECT number, path, language FROM files JOIN sources ON file = number WHERE top = ?"
        )
        rows = [row for row in db.execute(stored, [top]) if LANGUAGES[row[2]].family == family]
        self.paths: dict[int, str] = {number: path for number, path, _ in rows}
        self.languages = {number: LANGUAGES[language] for number, _, language in rows}
        self.language = LANGUAGES[family]
        self.modules = Modules(self.paths.values(), top, self.language)
        self._numbers = {path: number for number, path in self.paths.items()}
        self.symbols = cache(self._symbols)
        self.calls = cache(self._calls)
        self.imports = cache(self._imports)
        self.holders = cache(self._holders)
        self.seen_from = cache(self._seen_from)

    def _symbols(self, column: str, value: object) -> list[Symbol]:
        rows = self._db.execute(f"SELECT * FROM symbols WHERE {column} = ?", [value])
        return [Symbol(*row) for row in rows if row[0] in self.paths]

    def _calls(self, column: str, value: object) -> list[Call]:
        rows = self._db.execute(f"SELECT * FROM calls WHERE {column} = ?", [value])
        return [Call(*row) for row in rows if row[0] in self.paths]

    def _imports(self, path: str) -> dict[tuple[str, str], list[Import]]:
        """By scope and alias."""
        found = defaultdict(list)
        for row in self._db.execute(
            "SELECT * FROM imports WHERE file = ?", [self._numbers.get(path)]
        ):
            found[row[1], row[2]].append(Import(*row))
        return dict(found)

    def renamings(self) -> list[Import]:
        rows = self._db.execute(
            "SELECT * FROM imports WHERE alias NOT IN ('', '*', member) "
            "AND substr(member, -length(alias) - 1) != '.' || alias"
        )
        return [Import(*row) for row in rows if row[0] in self.paths]

    def _holders(self, qualified: str) -> set[str]:
        """The files that define this name, or something inside it."""
        rows = self._db.execute(
            "SELECT DISTINCT file FROM symbols WHERE qualified = ? OR qualified BETWEEN ? AND ?",
            (qualified, f"{qualified}.", f"{qualified}/"),  # "/" comes right after "."
        )
        return {self.paths[file] for (file,) in rows if file in self.paths}

    def _seen_from(self, path: str) -> Container[str]:
        match self.language.sees:
            case "everything":
                return self._numbers
            case "its folder":
                return set(self.modules.neighbours(path))
            case "its includes":
                return self.modules.included(path, self._includes)
        return {path}

    @cached_property
    def _includes(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for file, module in self._db.execute("SELECT file, module FROM imports WHERE module != ''"):
            found[self.paths.get(file, "")].append(module)
        return found
