"""One kind of index over the roots that the user named, kept current file by file."""

import json
import os
import sqlite3
import zlib
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple

from total_recall.codebase.walking import (
    File,
    Skipped,
    Walker,
    is_within,
    key,
    read_file,
    real_path,
    under,
)
from total_recall.core.errors import BadUsage
from total_recall.core.text.display import counted
from total_recall.core.workspace.home import Report, Workspace, progress
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.privacy import excluded_patterns, is_excluded
from total_recall.core.workspace.projects import checkout_of
from total_recall.core.workspace.records import parse_record, read_json
from total_recall.store.database import Database

# With a rollback journal and no write-ahead log, reading creates no file. Readers wait only once
# a writer's changes outgrow the cache, or while it commits.
_PRAGMAS = "PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON; PRAGMA cache_size = -256000"
_FILES = """
    CREATE TABLE files (
        number INTEGER PRIMARY KEY, path TEXT UNIQUE, top TEXT, project TEXT, stamp, digest, skipped
    );
    CREATE INDEX files_by_top ON files (top, project);
"""


class Kind(NamedTuple):
    # Names derived/NAME.sqlite and state/NAME-roots.json.
    name: str
    # Each row has a column that `REFERENCES files ON DELETE CASCADE`, with an index.
    tables: str
    # Raise it when `add` works out something else. New tables are noticed without it.
    version: int
    endings: tuple[str, ...]
    max_bytes: int
    # Stores the rows for a file's number and text, or raises Skipped before it stores any.
    add: Callable[[sqlite3.Connection, int, File, str], None]

    def wants(self, name: str) -> bool:
        return name.lower().endswith(self.endings)


class Changes(NamedTuple):
    new: list[File]
    changed: list[File]
    gone: list[str]
    # Of every file that is there: "unchanged", or why it was skipped.
    settled: Counter[str]


class Tree:
    def __init__(self, workspace: Workspace, kind: Kind) -> None:
        self.workspace = workspace
        self.kind = kind
        # What was indexed before the user excluded it must not be shown afterwards.
        made_from = kind.version, workspace.settings.privacy.exclude_projects
        self.database = Database(workspace, kind.name, _FILES + kind.tables, made_from, _PRAGMAS)
        self._roots_file = workspace.paths.state / f"{kind.name}-roots.json"

    def roots(self) -> list[str]:
        return _roots_in(read_json(self._roots_file))

    def refresh(self, typed: Sequence[str] = (), *, max_files: int | None = None) -> Report:
        """Add roots and bring them up to date; without any, all that were added before.

        At most `max_files` are read. The rest are counted as waiting.
        """
        named = [self._checked(path) for path in typed]
        self._edit_roots(lambda roots: {*roots, *named})

        def work(db: sqlite3.Connection) -> Report:
            kept = sorted({*self.roots(), *named})
            is_new = not db.execute("SELECT 1 FROM files").fetchone()
            chosen = named if named and not is_new else kept
            counts = self._apply(db, self.changes(db, chosen, kept), max_files)
            return _report("Would index" if self.workspace.dry_run else "Indexed", counts, chosen)

        report = self.database.write(work)
        for root in report.data["roots"]:
            # Inside another root, that is only a file that was deleted.
            if not os.path.exists(root) and sum(is_within(root, kept) for kept in self.roots()) < 2:
                self.workspace.warn(f"{root} is gone; `{self.kind.name} drop` stops looking for it")
        return report

    def drop(self, typed: str) -> Report:
        """Stop indexing a root. Files that another root reaches stay."""
        root, roots = real_path(typed), self.roots()
        if root not in roots:
            known = f"these are: {', '.join(roots)}" if roots else "none is"
            raise BadUsage(f"{root} is not among the indexed paths; {known}")

        def work(db: sqlite3.Connection) -> int:
            kept = [other for other in self.roots() if other != root]
            return _delete(db, self.changes(db, [root], kept).gone)

        removed = self.database.write(work)
        self._edit_roots(lambda roots: set(roots) - {root})
        verb = "Would drop" if self.workspace.dry_run else "Dropped"
        text = f"{verb} {root}, and with it {counted(removed, 'file')} of the index."
        return Report(text, {"root": root, "removed": removed})

    def changes(
        self, db: sqlite3.Connection, chosen: Sequence[str], kept: Sequence[str]
    ) -> Changes:
        """How the disk differs from the index under `chosen`, given all the roots that are `kept`.

        No file is opened. `is_same` tells which of the changed ones were only touched.
        """
        walker = Walker(self.workspace, self.kind.wants)
        found = {
            key(file.path): file
            for root in sorted(kept, reverse=True)  # an outer root comes later, and wins
            if any(is_within(root, other) or is_within(other, root) for other in chosen)
            for file in walker.files(root, checkout_of(root) or _outermost(root, kept))
            if any(is_within(file.path, other) for other in chosen)
        }
        changes = Changes([], [], [], walker.skipped)
        for path, (top, project, stamp, skipped) in _stored(db, chosen).items():
            if not (file := found.pop(path, None)):
                changes.gone.append(path)
            elif (top, project, stamp) == (key(file.top), key(file.project), file.stamp):
                changes.settled[skipped or "unchanged"] += 1
            else:
                changes.changed.append(file)
        changes.new.extend(sorted(found.values()))
        return changes

    def is_same(self, db: sqlite3.Connection, file: File) -> bool:
        """Whether a file among the changed ones was only touched."""
        try:
            digest = _digest(read_file(file.path, self.kind.max_bytes))
        except Skipped:
            return False
        same = "SELECT 1 FROM files WHERE (path, top, project, digest) = (?, ?, ?, ?)"
        return bool(db.execute(same, (*map(key, file[:3]), digest)).fetchone())

    def _apply(self, db: sqlite3.Connection, changes: Changes, limit: int | None) -> Counter[str]:
        counts = changes.settled + Counter(removed=_delete(db, changes.gone))
        due = [(file, "changed") for file in changes.changed]
        due += [(file, "new") for file in changes.new]
        counts["waiting"] = len(due) - len(due[:limit])
        with progress("Indexing", len(due[:limit])) as advance:
            for file, state in due[:limit]:
                if state == "changed" and self.is_same(db, file):
                    restamp = "UPDATE files SET stamp = ? WHERE path = ?"
                    db.execute(restamp, (file.stamp, key(file.path)))
                    counts["unchanged"] += 1
                else:
                    counts[self._store(db, file) or state] += 1
                advance(1)
        return counts

    def _store(self, db: sqlite3.Connection, file: File) -> str:
        """Returns why the file was skipped, if it was."""
        _delete(db, [key(file.path)])
        insert = "INSERT INTO files (path, top, project, stamp) VALUES (?, ?, ?, ?)"
        number = db.execute(insert, tuple(map(key, file))).lastrowid or 0
        digest, skipped = "", ""
        try:
            text = read_file(file.path, self.kind.max_bytes)
            self.kind.add(db, number, file, text)
            digest = _digest(text)
        except Skipped as reason:
            skipped = str(reason)
            if reason.__cause__:
                self.workspace.warn(f"skipped {reason.__cause__}")
        update = "UPDATE files SET digest = ?, skipped = ? WHERE number = ?"
        db.execute(update, (digest, skipped, number))
        return skipped

    def _checked(self, typed: str) -> str:
        if not typed or not os.path.exists(os.path.expanduser(typed)):
            raise BadUsage(f"there is no file or folder {typed!r}")
        root = real_path(typed)
        folder = root if os.path.isdir(root) else os.path.dirname(root)
        if folder != root and not self.kind.wants(root):
            endings = " ".join(self.kind.endings)
            raise BadUsage(f"{typed} is not read: its name must end in {endings}")
        project = self.workspace.project_of(folder)
        if is_excluded(folder, project, excluded_patterns(self.workspace)):
            raise BadUsage(f"nothing was indexed: privacy.exclude_projects covers {folder}")
        return root

    def _edit_roots(self, change: Callable[[list[str]], Collection[str]]) -> None:
        def edit(text: str) -> str:
            state = parse_record(text) or {}
            return json.dumps(state | {"roots": sorted(change(_roots_in(state)))}, indent=1) + "\n"

        if set(change(roots := self.roots())) != set(roots):
            plan = Plan()
            plan.edit(self._roots_file, edit)
            self.workspace.commit(plan)


def _roots_in(state: dict[str, object]) -> list[str]:
    roots = state.get("roots")
    listed = roots if isinstance(roots, list) else []
    return [root for root in listed if isinstance(root, str) and os.path.isabs(root)]


def _outermost(root: str, roots: Iterable[str]) -> str:
    folder = root if os.path.isdir(root) else os.path.dirname(root)
    return min([folder, *(other for other in roots if is_within(folder, other))], key=len)


def _stored(db: sqlite3.Connection, roots: Iterable[str]) -> dict[str, Sequence[str]]:
    query = "SELECT path, top, project, stamp, skipped FROM files WHERE "
    rows = (row for at in map(under, roots) for row in db.execute(query + at.sql, at.values))
    return {row[0]: row[1:] for row in rows}


def _delete(db: sqlite3.Connection, paths: Sequence[str]) -> int:
    db.executemany("DELETE FROM files WHERE path = ?", zip(paths, strict=True))
    return len(paths)


def _digest(text: str) -> str:
    return f"{len(text)} {zlib.crc32(text.encode()):x}"


def _report(verb: str, counts: Counter[str], roots: Sequence[str]) -> Report:
    states = {
        name: counts.pop(name, 0) for name in ("new", "changed", "unchanged", "removed", "waiting")
    }
    files = states["new"] + states["changed"] + states["unchanged"]
    details = ", ".join(f"{number:,} {name}" for name, number in states.items() if number)
    text = f"{verb} {counted(files, 'file')}{details and ': '}{details}."
    if skipped := dict(sorted(counts.items())):
        text += f" Skipped {', '.join(f'{n:,} {reason}' for reason, n in skipped.items())}."
    return Report(text, {"roots": list(roots), "files": files, **states, "skipped": skipped})
