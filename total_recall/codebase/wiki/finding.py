"""Finds pages by their best section."""

import sqlite3
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from total_recall.codebase.trees.tops import tops_near, tops_of
from total_recall.codebase.wiki.pages import Page, require_pages, select_pages
from total_recall.codebase.wiki.tables import wiki_tree
from total_recall.core.text.display import as_outside
from total_recall.core.text.terms import index_terms, query_terms
from total_recall.core.text.words import stem
from total_recall.core.workspace.home import Report, Workspace
from total_recall.core.workspace.records import Record
from total_recall.store.search.display import snippet
from total_recall.store.search.index import Condition, among, sql_text
from total_recall.store.search.matching import Matcher
from total_recall.store.search.question import Question, require_fitting

# A page that nobody asked for must hold this share of the words, in one section.
_LEAST_SHARE = 0.6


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
        require_pages(db)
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
    for part in Matcher(db, allowed if tops else Condition()).match(Question(query, terms)).by_term:
        scores.update(part)
    best: dict[int, Found] = {}
    for number, score in scores.most_common():
        section = "SELECT file, heading, text FROM documents WHERE number = ?"
        file, heading, text = db.execute(section, [number]).fetchone()
        if file not in best:
            (page,) = select_pages(db, "file = ?", [file])
            share = _share(terms, f"{page.title} {heading} {text}")
            best[file] = Found(page, heading, snippet(text or heading, terms)[0], score, share)
        if len(best) == limit:
            break
    return list(best.values())


def _share(terms: Sequence[str], text: str) -> float:
    wanted = set(map(stem, terms))
    return len(wanted.intersection(map(stem, index_terms(text)))) / len(wanted)
