"""The user's Markdown documents: one page with its links, a search, and the pages that changed."""

import json
import os
import sqlite3
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from total_recall.codebase.tree import Tree
from total_recall.codebase.walking import is_within, key, real_path, shown_path, tops_near, tops_of
from total_recall.codebase.wiki_tables import ENDINGS, as_name, wiki_tree, without_ending
from total_recall.core.errors import BadUsage, Failure
from total_recall.core.text.display import as_outside, counted
from total_recall.core.text.terms import index_terms, query_terms
from total_recall.core.text.values import suggestion
from total_recall.core.text.words import stem
from total_recall.core.workspace.home import Report, Workspace
from total_recall.core.workspace.records import Record
from total_recall.store.search.conditions import Condition, among, sql_text
from total_recall.store.search.display import snippet
from total_recall.store.search.matching import Matcher
from total_recall.store.search.question import Question, require_fitting

# A link to a folder means one of these in it.
_FRONT_PAGES = ("README", "readme", "index")
_ENDINGS = (*ENDINGS, *map(str.upper, ENDINGS))

# A page that nobody asked for must hold this share of the words, in one section.
_LEAST_SHARE = 0.6


class Page(NamedTuple):
    number: int
    id: str
    title: str
    path: str
    top: str

    def to_record(self) -> Record:
        return {"id": self.id, "title": self.title, "path": self.path}

    def line(self, folder: str) -> str:
        return f"{self.title} · {shown_path(self.path, folder)} · {self.id}"


def _select(db: sqlite3.Connection, where: str, values: Sequence[object]) -> list[Page]:
    rows = db.execute(
        "SELECT files.number, id, title, path, top FROM files JOIN pages ON file = files.number "
        f"WHERE {where} ORDER BY path",
        values,
    )
    return list(map(Page._make, rows))


def _require_pages(db: sqlite3.Connection) -> None:
    """An empty answer would say that the pages were searched."""
    if not db.execute("SELECT 1 FROM files").fetchone():
        raise Failure("the wiki is empty; run `total-recall wiki ingest` on a folder")


def show_page(workspace: Workspace, wanted: str, folder: str) -> Report:
    """`wanted` is an id, a path, or what a wikilink would say."""

    def work(db: sqlite3.Connection) -> Report:
        _require_pages(db)
        page = _find(db, sql_text(wanted), folder)
        query = "SELECT front_matter, body FROM pages WHERE file = ?"
        front_matter, body = db.execute(query, [page.number]).fetchone()
        query = "SELECT level, heading FROM documents WHERE file = ? AND level ORDER BY number"
        headings = [{"level": n, "text": text} for n, text in db.execute(query, [page.number])]
        links, backlinks = _links(db, page), _backlinks(db, page)
        is_outdated = page.path in _outdated(tree, db, [page.path])
        parts = [
            page.line(folder) + " [its file has changed since]" * is_outdated,
            _listed("Links", [_link_line(link, folder) for link in links]),
            _listed("Linked from", [other.line(folder) for other in backlinks]),
            body,
        ]
        data = page.to_record() | {
            "front_matter": json.loads(front_matter),
            "headings": headings,
            "links": links,
            "backlinks": [other.to_record() for other in backlinks],
            "outdated": is_outdated,
            "text": body,
        }
        return Report("\n\n".join(filter(None, parts)), data)

    tree = wiki_tree(workspace)
    return tree.database.read(work)


def list_outdated(workspace: Workspace, within: str | None, folder: str) -> Report:
    tree = wiki_tree(workspace)
    roots = [real_path(within)] if within else tree.roots()
    if not any(is_within(a, b) or is_within(b, a) for a in roots for b in tree.roots()):
        where = f" in {within}" if within else ""
        return Report(f"Nothing is ingested{where}. `total-recall wiki ingest PATH` does that.", [])
    states = tree.database.read(lambda db: _outdated(tree, db, roots))
    lines = [f"{state:<8} {shown_path(path, folder)}" for path, state in states.items()]
    summary = f"{counted(len(states), 'page')} to update with `total-recall wiki ingest`."
    return Report(
        "\n".join([*lines, summary]) if states else "Every page is up to date.",
        [{"path": path, "state": state} for path, state in states.items()],
    )


def _outdated(tree: Tree, db: sqlite3.Connection, roots: Sequence[str]) -> dict[str, str]:
    new, changed, gone, _ = tree.changes(db, roots, tree.roots())
    states = {key(file.path): "changed" for file in changed if not tree.is_same(db, file)}
    states |= {key(file.path): "new" for file in new} | dict.fromkeys(gone, "deleted")
    return dict(sorted(states.items()))


def _find(db: sqlite3.Connection, wanted: str, folder: str) -> Page:
    path = key(real_path(os.path.join(folder, os.path.expanduser(wanted.replace("\0", "")))))
    found = _select(db, "id = ? OR path = ?", [wanted, path]) or _named(db, as_name(wanted))
    near = tops_near(db, folder) if folder else []
    found = [page for page in found if page.top in near] or found
    if not found:
        if skipped := db.execute("SELECT skipped FROM files WHERE path = ?", [path]).fetchone():
            raise BadUsage(f"{wanted} was skipped as {skipped[0]}")
        names = (name for (name,) in db.execute("SELECT DISTINCT name FROM names"))
        hint = suggestion(as_name(wanted), names) or "; `wiki search` finds pages and their ids"
        raise BadUsage(f"there is no page {wanted!r}{hint}")
    if found[1:]:
        listed = "\n".join(page.line(folder) for page in found[:10])
        raise BadUsage(f"{len(found)} pages are called {wanted!r}; give one's id:\n{listed}")
    return found[0]


def _named(db: sqlite3.Connection, name: str, top: str = "") -> list[Page]:
    """By the name of their file, else by their title or an alias."""
    where = "file IN (SELECT file FROM names WHERE name = ? AND rank = ?) AND ? IN ('', top)"
    return _select(db, where, [name, 0, top]) or _select(db, where, [name, 1, top])


def _resolve(db: sqlite3.Connection, source: Page, kind: str, target: str) -> Page | None:
    if kind == "name":
        pages, here = _named(db, target, source.top), os.path.dirname(source.path)
        return min(pages, key=lambda one: os.path.relpath(one.path, here).count("/"), default=None)
    stems = [target, *(f"{target}/{name}" for name in _FRONT_PAGES)] if kind == "path" else []
    paths = among("path", [stem + case for stem in stems for case in _ENDINGS])
    pages = _select(db, paths.sql, paths.values)
    return min(pages, key=lambda page: page.path.count("/"), default=None)


def _links(db: sqlite3.Connection, page: Page) -> list[Record]:
    query = "SELECT kind, written, target FROM links WHERE file = ? GROUP BY 1, 3 ORDER BY rowid"
    links = []
    for kind, written, target in db.execute(query, [page.number]).fetchall():
        found = _resolve(db, page, kind, target)
        files = [target + ending for ending in ("", *_ENDINGS) if kind == "path"]
        is_there = found or kind == "address" or any(map(os.path.exists, files))
        links.append({"to": written, "page": found and found.to_record(), "broken": not is_there})
    return links


def _backlinks(db: sqlite3.Connection, page: Page) -> list[Page]:
    names = [name for (name,) in db.execute("SELECT name FROM names WHERE file = ?", [page.number])]
    aimed = among("target", [*names, without_ending(page.path), os.path.dirname(page.path)])
    rows = db.execute(f"SELECT file, kind, target FROM links WHERE {aimed.sql}", aimed.values)
    sources = {
        source
        for number, kind, target in rows.fetchall()
        for source in _select(db, "file = ?", [number])
        if source != page and _resolve(db, source, kind, target) == page
    }
    return sorted(sources, key=lambda source: source.path)


def _link_line(link: Record, folder: str) -> str:
    if page := link["page"]:
        return Page(0, top="", **page).line(folder)
    return f"{link['to']}{' [broken]' * link['broken']}"


def _listed(heading: str, lines: Sequence[str]) -> str:
    return "\n".join([heading, *(f"  {line}" for line in dict.fromkeys(lines))]) if lines else ""


class Found(NamedTuple):
    page: Page
    heading: str
    snippet: str
    score: float
    # Of the query's words, in that section.
    share: float

    def to_record(self) -> Record:
        fields = {"kind": "page", "heading": self.heading, "text": self.snippet}
        return self.page.to_record() | fields | {"score": round(self.score, 3)}

    def shown(self, folder: str) -> str:
        """Anyone may have written a page, so it is quoted."""
        under = f"{self.heading}: " if self.heading not in ("", self.page.title) else ""
        return f"{self.page.line(folder)}\n    {as_outside(under + self.snippet)}"


def search_pages(workspace: Workspace, query: str, folder: str, limit: int) -> Report:
    """In the folder's project, or everywhere if there is no folder or its project has no pages."""

    def work(db: sqlite3.Connection) -> Report:
        _require_pages(db)
        found = _search(db, query, tops_near(db, folder) if folder else (), limit)
        text = "\n\n".join(one.shown(folder) for one in found)
        return Report(text or "No page found.", [one.to_record() for one in found])

    require_fitting(query)
    return wiki_tree(workspace).database.read(work)


def matching_pages(workspace: Workspace, text: str, project: str | None, limit: int) -> list[Found]:
    """The few that are plainly about a text. A project of None means all."""

    def work(db: sqlite3.Connection) -> list[Found]:
        tops = [] if project is None else tops_of(db, project)
        return _search(db, text, tops, 3 * limit) if tops or project is None else []

    database = wiki_tree(workspace).database
    found = database.read(work) if database.path.is_file() else []
    return [one for one in found if one.share >= _LEAST_SHARE][:limit]


def _search(db: sqlite3.Connection, query: str, tops: Sequence[str], limit: int) -> list[Found]:
    terms, near = query_terms(sql_text(query)), among("top", tops)
    allowed = Condition(f"file IN (SELECT number FROM files WHERE {near.sql})", near.values)
    scores: Counter[int] = Counter()
    matcher = Matcher(db, allowed if tops else Condition(), whole=True)
    for part in matcher.match(Question(query, terms)).by_term:
        scores.update(part)
    best: dict[int, Found] = {}
    stems = set(map(stem, terms))
    for number, score in scores.most_common():
        section = "SELECT file, heading, text FROM documents WHERE number = ?"
        file, heading, text = db.execute(section, [number]).fetchone()
        if file not in best:
            (page,) = _select(db, "file = ?", [file])
            held = map(stem, index_terms(f"{page.title} {heading} {text}"))
            share = len(stems.intersection(held)) / len(stems)
            best[file] = Found(page, heading, snippet(text or heading, terms)[0], score, share)
        if len(best) == limit:
            break
    return list(best.values())
