"""The stored rows of one checkout, and which of its files an import names or a file sees."""

import os
import re
import sqlite3
from collections import defaultdict
from collections.abc import Container
from functools import cache
from itertools import chain
from os.path import basename, dirname, normpath
from pathlib import Path

from total_recall.codebase.graph.languages import BY_ENDING, LANGUAGES, Call, Import, Symbol
from total_recall.codebase.walking import is_within
from total_recall.core.text.encoding import read_leniently


class Checkout:
    """The files of one family of languages. A module is a file's path, or else a folder's."""

    def __init__(self, db: sqlite3.Connection, top: str, family: str) -> None:
        self._db = db
        query = "SELECT file, path, language FROM files JOIN sources ON file = number WHERE top = ?"
        rows = [row for row in db.execute(query, [top]) if LANGUAGES[row[2]].family == family]
        self.paths: dict[int, str] = {number: path for number, path, _ in rows}
        self.languages = {number: LANGUAGES[language] for number, _, language in rows}
        self.language = LANGUAGES[family]
        self._numbers = {path: number for number, path in self.paths.items()}
        self._by_stem: dict[str, list[str]] = defaultdict(list)
        self._by_folder: dict[str, list[str]] = defaultdict(list)
        # Every stem and folder, by its last part.
        self._by_name: dict[str, set[str]] = defaultdict(set)
        # A stub or a declaration comes after the code that it describes.
        for path in sorted(
            self._numbers, key=lambda path: (path.endswith((".pyi", ".d.ts")), path)
        ):
            self._by_stem[place := _stem(path)].append(path)
            self._by_folder[dirname(path)].append(path)
            while is_within(place, top) and place not in self._by_name[basename(place)]:
                self._by_name[basename(place)].add(place)
                place = dirname(place)
        self.symbols = cache(self._symbols)
        self.calls = cache(self._calls)
        self.imports = cache(self._imports)
        self.holders = cache(self._holders)
        self.seen_from = cache(self._seen_from)
        self._go_module = cache(self._read_go_module)

    def _symbols(self, column: str, value: object) -> list[Symbol]:
        rows = self._db.execute(f"SELECT * FROM symbols WHERE {column} = ?", [value])
        return [Symbol(*row) for row in rows if row[0] in self.paths]

    def _calls(self, column: str, value: object) -> list[Call]:
        rows = self._db.execute(f"SELECT * FROM calls WHERE {column} = ?", [value])
        return [Call(*row) for row in rows if row[0] in self.paths]

    def _imports(self, path: str) -> dict[tuple[str, str], list[Import]]:
        """By scope and alias."""
        found, query = defaultdict(list), "SELECT * FROM imports WHERE file = ?"
        for one in map(Import._make, self._db.execute(query, [self._numbers.get(path)])):
            found[one.scope, one.alias].append(one)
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

    def imported(self, path: str, module: str) -> str | None:
        finders = {"python": self._python, "go": self._go, "c": self._header}
        return finders.get(self.language.family, self._relative)(path, module)

    def inner(self, path: str, name: str) -> str | None:
        """A module's submodule, in the languages that reach one by its name."""
        if self.language.family not in ("python", "rust"):
            return None
        return self._at(f"{self._folder_of(path)}/{name}")

    def around(self, path: str) -> str | None:
        return self._at(dirname(self._folder_of(path)))

    def crate(self, path: str, name: str) -> str | None:
        """Rust's `crate`, or another crate of the checkout."""
        if name == "crate":
            roots = [f"{above}/{stem}" for above in Path(path).parents for stem in ("lib", "main")]
        else:
            folders = self._by_name[name] | self._by_name[name.replace("_", "-")]
            roots = [f"{folder}/src/lib" for folder in sorted(folders)]
        return next((self._by_stem[root][0] for root in roots if root in self._by_stem), None)

    def may_be_ours(self, module: str) -> bool:
        """For an import that was not found, as when a build tool maps names to folders."""
        if re.split("[/.]", module)[0] in self.language.library:
            return False
        is_near = re.match(r"[.~#]|@/|(?:crate|self|super)\b", module)
        return bool(is_near or self._by_name[re.split("[/.]", _stem(module))[-1]])

    def _seen_from(self, path: str) -> Container[str]:
        match self.language.sees:
            case "everything":
                return self._numbers
            case "its folder":
                return set(self._by_folder[dirname(path)])
            case "its includes":
                return self._included(path)
        return {path}

    def _included(self, path: str) -> set[str]:
        """The headers that a file reaches, and the sources that are named after them."""
        reached, waiting = {path}, [path]
        while waiting:
            current = waiting.pop()
            imports = chain.from_iterable(self.imports(current).values())
            headers = {self._header(current, one.module) for one in imports if one.module}
            new = set(filter(None, headers)) - reached
            reached |= new
            waiting += new
        return reached | {source for header in reached for source in self._sources(header)}

    def _sources(self, header: str) -> list[str]:
        stem = _stem(header)
        namesakes = [one for one in self._by_name[basename(stem)] - {stem} if one in self._by_stem]
        if len(self._by_stem[stem]) == 1 and len(namesakes) == 1 and "/include/" in header:
            return self._by_stem[namesakes[0]]
        return self._by_stem[stem]

    def _at(self, stem: str) -> str | None:
        for candidate in (stem, *(f"{stem}/{name}" for name in self.language.index_files)):
            if candidate in self._by_stem:
                return self._by_stem[candidate][0]
        return stem if stem in self._by_name[basename(stem)] else None

    def _folder_of(self, path: str) -> str:
        """Where a module's submodules are."""
        stem = _stem(path)
        is_index = stem != path and basename(stem) in self.language.index_files
        return dirname(stem) if is_index else stem

    def _ending_in(self, tail: str) -> list[str]:
        return sorted(one for one in self._by_name[basename(tail)] if one.endswith(f"/{tail}"))

    def _relative(self, path: str, module: str) -> str | None:
        if not module.startswith("."):
            return None
        target = normpath(f"{dirname(path)}/{module}")
        return target if target in self._numbers else self._at(_stem(target))

    def _python(self, path: str, module: str) -> str | None:
        tail = module.lstrip(".").replace(".", "/")
        if dots := len(module) - len(tail):
            return self._at(normpath(f"{path}/{'../' * dots}{tail}"))
        # `import types` does not mean a package's own types.py.
        starts = [place[: -len(tail)] for place in self._ending_in(tail)]
        starts = [start for start in starts if f"{start}__init__" not in self._by_stem]
        if near := [start for start in starts if path.startswith(start)]:
            return self._at(max(near, key=len) + tail)
        package = tail.partition("/")[0]
        far = [start for start in starts if f"{start}{package}/__init__" in self._by_stem]
        return self._at(far[0] + tail) if len(far) == 1 else None

    def _go(self, path: str, module: str) -> str | None:
        for folder in sorted({*self._by_name[basename(module)], *map(str, Path(path).parents)}):
            if self._by_folder.get(folder) and self._go_module(folder) == module:
                return self._by_folder[folder][0]
        return None

    def _read_go_module(self, folder: str) -> str:
        """The path under which a folder is imported."""
        if os.path.isfile(file := f"{folder}/go.mod") and os.access(file, os.R_OK):
            named = re.search(r'(?m)^module\s+"?([^\s"]+)', read_leniently(Path(file)))
            return named[1] if named else ""
        if folder == dirname(folder):
            return ""
        return f"{self._go_module(dirname(folder))}/{basename(folder)}"

    def _header(self, path: str, module: str) -> str | None:
        if (beside := normpath(f"{dirname(path)}/{module}")) in self._numbers:
            return beside
        files = (self._by_stem.get(stem, ()) for stem in self._ending_in(_stem(module)))
        found = [file for file in chain(*files) if file.endswith(module)]
        return found[0] if len(found) == 1 else None


def _stem(path: str) -> str:
    stem, ending = os.path.splitext(path)
    return stem.removesuffix(".d") if ending.lower() in BY_ENDING else path
