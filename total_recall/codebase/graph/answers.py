"""The questions that the `code` command and the agents' tools ask, and their answers."""

import os
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from total_recall.codebase.graph.finding import (
    DEFINITIONS,
    Found,
    nearest,
    one_symbol,
    select,
    spelled,
)
from total_recall.codebase.graph.graph import Edge, Graph
from total_recall.codebase.graph.languages import LANGUAGES, Symbol
from total_recall.codebase.graph.modules import Checkout
from total_recall.codebase.graph.tables import code_tree
from total_recall.codebase.walking import key, real_path, under
from total_recall.core.errors import BadUsage, Failure
from total_recall.core.text.display import counted, one_line
from total_recall.core.text.values import united
from total_recall.core.workspace.files import version_from
from total_recall.core.workspace.home import Report, Workspace
from total_recall.core.workspace.records import Record
from total_recall.store.search.conditions import Condition, among

_SHOWN_LINES = 5


class Asker(NamedTuple):
    workspace: Workspace
    # Paths start here, and its project comes first. Empty for no project.
    folder: str
    limit: int
    # What this asker runs to index.
    indexer: str = "`total-recall code index`"

    def search(
        self,
        typed: str,
        *,
        kind: str = "",
        language: str = "",
        path: str = "",
        everywhere: bool = False,
    ) -> Report:
        """Whole names come first, then those that begin alike, then the rest."""
        if not (name := spelled(typed)):
            raise BadUsage("the name is empty; give a symbol's name, or a part of it")
        # `run` is looked for in names, and `Job.run` in qualified names.
        column = "qualified" if "." in name else "name"
        where = Condition(f"instr(lower({column}), lower(?)) OR id = ?", [name, name])
        where &= _of_kind(kind)
        if language:
            where &= among("language", (k for k, row in LANGUAGES.items() if row.name == language))
        if path:
            where &= under(self._path(path))

        def rank(one: Found) -> tuple[object, ...]:
            own, wanted = one.symbol.name, name.rpartition(".")[2]
            begins = own.lower().startswith(wanted.lower())
            return own != wanted, not begins, len(own), one.symbol.is_local

        def work(db: sqlite3.Connection) -> Report:
            found = sorted(nearest(db, where, "" if everywhere else self.folder), key=rank)
            shown = found[: self.limit]
            lines = [one.shown(self.folder) for one in shown] or [f"No symbol's name has {name}."]
            lines += self._notes(db, shown, len(found) - len(shown))
            return Report("\n".join(lines), [one.to_record() for one in shown])

        return self._read(work)

    def callers(self, typed: str) -> Report:
        return self._edges(typed, "caller", Graph.callers)

    def callees(self, typed: str) -> Report:
        return self._edges(typed, "callee", Graph.callees)

    def impact(self, typed: str, depth: int) -> Report:
        return self._edges(typed, "dependent", lambda graph, start: graph.impact(start, depth))

    def outline(self, typed: str, kind: str = "") -> Report:
        """The symbols of a file or folder. A file's imports come with them."""

        def work(db: sqlite3.Connection) -> Report:
            place = under(self._path(typed))
            files = select(db, place & Condition("kind = 'file'"))
            if not files:
                why = db.execute("SELECT skipped FROM files WHERE path = ?", place.values[:1])
                causes = (f"was skipped as {skipped}" for (skipped,) in why)
                raise BadUsage(f"{typed} {next(causes, f'is not indexed; see {self.indexer}')}")
            found = select(db, place & _of_kind(kind))
            shown, imports = found[: self.limit], _imports(db, files[0]) if len(files) == 1 else []
            lines = [f"{counted(len(found), 'symbol')} in {counted(len(files), 'file')}"]
            if broken := select(db, place & Condition("kind = 'file' AND has_errors")):
                lines[0] += f"; {len(broken):,} could be parsed only in part"
            lines += [f"Imports: {', '.join(imports)}"] if imports else []
            lines += [one.shown(self.folder) for one in shown]
            lines += self._notes(db, shown or files[:1], len(found) - len(shown))
            records = [one.to_record() for one in shown]
            data = {"imports": imports, "total": len(found), "symbols": records}
            return Report("\n".join(lines), data)

        return self._read(work)

    def _edges(
        self, typed: str, noun: str, ask: Callable[[Graph, list[Symbol]], list[Edge]]
    ) -> Report:
        def work(db: sqlite3.Connection) -> Report:
            start = one_symbol(db, typed, self.folder)
            graph = Graph(Checkout(db, start[0].top, LANGUAGES[start[0].language].family))
            edges = {edge.symbol.id: edge for edge in ask(graph, [one.symbol for one in start])}
            ends = [(one, edges[one.symbol.id]) for one in select(db, among("id", edges))]
            ends = sorted(ends, key=lambda end: (end[1].is_guess, end[1].depth))[: self.limit]
            count = counted(len(edges), noun)
            if guesses := sum(edge.is_guess for edge in edges.values()):
                count += f", of which {guesses:,} guessed by name alone"
            lines = [start[0].line(self.folder), count + (":" if edges else ".")]
            lines += [self._edge_line(one, edge, noun) for one, edge in ends]
            lines += self._notes(db, [*start, *(one for one, _ in ends)], len(edges) - len(ends))
            records = [one.to_record() | edge.to_record() for one, edge in ends]
            data = {"symbol": start[0].to_record(), "total": len(edges), f"{noun}s": records}
            return Report("\n".join(lines), data)

        return self._read(work)

    def _edge_line(self, found: Found, edge: Edge, noun: str) -> str:
        """A caller is shown where it calls, and a callee where it is defined."""
        line = found.line(self.folder, () if noun == "callee" else edge.lines[:_SHOWN_LINES])
        way = f"  (depth {edge.depth}, calls {edge.via.qualified})" if edge.via else ""
        return f"  {line}{way}{'  [guess]' * edge.is_guess}"

    def _notes(
        self, db: sqlite3.Connection, shown: Sequence[Found], left_out: int
    ) -> Iterator[str]:
        if left_out:
            yield f"... and {left_out:,} more; raise the limit to see them"
        if stale := sum(_has_changed(db, path) for path in {one.path for one in shown}):
            yield f"Since indexing, {stale:,} of these files changed; run {self.indexer}."

    def _path(self, typed: str) -> str:
        if "\0" in typed:
            raise BadUsage("the path holds a NUL character")
        return real_path(os.path.join(self.folder, os.path.expanduser(typed)))

    def _read(self, work: Callable[[sqlite3.Connection], Report]) -> Report:
        tree = code_tree(self.workspace)

        def checked(db: sqlite3.Connection) -> Report:
            if db.execute("SELECT 1 FROM files").fetchone():
                return work(db)
            state = "the code index is empty" if tree.roots() else "no code is indexed yet"
            raise Failure(f"{state}; run {self.indexer}{'' if tree.roots() else ' on a folder'}")

        return tree.database.read(checked)


def list_roots(workspace: Workspace) -> Report:
    def count(db: sqlite3.Connection, root: str) -> Record:
        place = under(root)
        query = "SELECT count(DISTINCT file), count(*) FROM symbols JOIN files ON number = file"
        files, rows = db.execute(f"{query} WHERE {place.sql}", place.values).fetchone()
        return {"path": key(root), "files": files, "symbols": rows - files}

    tree = code_tree(workspace)
    roots = tree.database.read(lambda db: [count(db, root) for root in tree.roots()])
    text = "\n".join(
        f"{one_line(r['path'])}  {counted(r['files'], 'file')}, {counted(r['symbols'], 'symbol')}"
        for r in roots
    )
    return Report(text or "No code is indexed; see `total-recall code index`.", roots)


def _of_kind(kind: str) -> Condition:
    return Condition("kind = ?", [kind]) if kind else DEFINITIONS


def _imports(db: sqlite3.Connection, file: Found) -> list[str]:
    query = "SELECT module, member FROM imports WHERE file = ? ORDER BY rowid"
    # In JavaScript, a row without a module is an export.
    has_exports = LANGUAGES[file.language].family == "javascript"
    rows = db.execute(query, [file.symbol.file])
    return list(united(module or member for module, member in rows if module or not has_exports))


def _has_changed(db: sqlite3.Connection, path: str) -> bool:
    (stamp,) = db.execute("SELECT stamp FROM files WHERE path = ?", [path]).fetchone()
    try:
        return bool(stamp != version_from(os.lstat(path)))
    except OSError:
        return "\\x" not in path  # a name that is not UTF-8 cannot be found from its key
