"""What the wiki and the code graph have copied. The user's files are not ours to change."""

import json
import os
import sqlite3
from collections.abc import Collection, Iterable, Iterator, Mapping

from total_recall.codebase.graph.tables import code_tree
from total_recall.codebase.trees.tree import Tree
from total_recall.codebase.trees.walking import File
from total_recall.codebase.wiki.tables import (
    forgotten_file,
    forgotten_in,
    forgotten_sentences,
    text_of,
    wiki_tree,
)
from total_recall.core.text.digest import digest
from total_recall.core.text.front_matter import render
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.store.erase.inventory import FOLDER
from total_recall.store.kinds.walk import Item

_PAGES = """
    SELECT id, body, front_matter, number, path, top, project, stamp, digest
    FROM pages JOIN files ON number = file
"""


def indexed_items(workspace: Workspace) -> Iterator[Item]:
    """A page can lose sentences. A project's folders leave the wiki and the code graph whole."""
    rows = wiki_tree(workspace).database.read(lambda db: db.execute(_PAGES).fetchall())
    for id, body, front_matter, _, path, *_ in rows:
        changed = os.path.getmtime(path) if os.path.exists(path) else 0
        yield Item(id, "page", text_of(json.loads(front_matter), body), changed=changed)
    known = workspace.known_projects()
    yield from (
        Item(root, FOLDER, "", project=known.project_of(root)) for root in indexed_roots(workspace)
    )


def indexed_roots(workspace: Workspace) -> set[str]:
    return {root for tree in _trees(workspace) for root in tree.roots()}


def drop_folders(workspace: Workspace, roots: Collection[str]) -> None:
    for tree in _trees(workspace):
        for root in set(tree.roots()).intersection(roots):
            tree.drop(root)
            if tree.kind.name == "wiki":
                tree.database.write(_merge_terms)


def _trees(workspace: Workspace) -> list[Tree]:
    return [wiki_tree(workspace), code_tree(workspace)]


def _merge_terms(db: sqlite3.Connection) -> None:
    """FTS5 only notes a deletion. Its terms go when its segments are merged."""
    db.execute("INSERT INTO terms (terms) VALUES ('optimize')")


def keep_out_of_wiki(workspace: Workspace, plan: Plan, lost: Mapping[str, Iterable[str]]) -> None:
    """The sentences stay out when their page is read again. `purge_wiki` takes them out now."""
    lines = (f"{id} {digest(sentence)}\n" for id in lost for sentence in lost[id])
    plan.append(forgotten_file(workspace), "".join(lines))


def purge_wiki(workspace: Workspace) -> None:
    tree, forgotten = wiki_tree(workspace), forgotten_sentences(workspace)

    def store_again(db: sqlite3.Connection) -> None:
        for id, body, front_matter, *row in db.execute(_PAGES).fetchall():
            if id in forgotten and forgotten_in(
                text_of(json.loads(front_matter), body), forgotten[id]
            ):
                db.execute("DELETE FROM files WHERE number = ?", row[:1])
                db.execute("INSERT INTO files VALUES (?, ?, ?, ?, ?, ?, '')", row)
                tree.kind.add(db, row[0], File(*row[1:5]), render(json.loads(front_matter), body))
        _merge_terms(db)

    if forgotten and tree.database.path.exists():
        tree.database.write(store_again)
