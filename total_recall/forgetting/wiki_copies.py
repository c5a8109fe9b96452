"""The wiki's copies of the user's pages. The pages themselves are not ours to change."""

import json
import sqlite3
from collections.abc import Iterable, Mapping

from total_recall.forgetting.inventory import Item
from total_recall.text.digest import digest
from total_recall.trees.walking import File
from total_recall.vault.front_matter import render
from total_recall.wiki.tables import forgotten_file, forgotten_in, forgotten_sentences, wiki_tree
from total_recall.workspace.home import Workspace
from total_recall.workspace.plan import Plan

_PAGES = """
    SELECT id, body, front_matter, number, path, top, project, stamp, digest
    FROM pages JOIN files ON number = file
"""


def wiki_items(workspace: Workspace) -> list[Item]:
    rows = wiki_tree(workspace).database.read(lambda db: db.execute(_PAGES).fetchall())
    return [Item(id, "page", body, project=rest[-3]) for id, body, *rest in rows if body]


def keep_out_of_wiki(workspace: Workspace, plan: Plan, lost: Mapping[str, Iterable[str]]) -> None:
    """The sentences stay out when their page is read again. `purge_wiki` takes them out now."""
    lines = (f"{id} {digest(sentence)}\n" for id in lost for sentence in lost[id])
    plan.append(forgotten_file(workspace), "".join(lines))


def purge_wiki(workspace: Workspace) -> None:
    tree, forgotten = wiki_tree(workspace), forgotten_sentences(workspace)

    def store_again(db: sqlite3.Connection) -> None:
        for id, body, front_matter, *row in db.execute(_PAGES).fetchall():
            if id in forgotten and forgotten_in(body, forgotten[id]):
                db.execute("DELETE FROM files WHERE number = ?", row[:1])
                db.execute("INSERT INTO files VALUES (?, ?, ?, ?, ?, ?, '')", row)
                tree.kind.add(db, row[0], File(*row[1:5]), render(json.loads(front_matter), body))
        # FTS5 only notes a deletion. Its terms go when its segments are merged.
        db.execute("INSERT INTO terms (terms) VALUES ('optimize')")

    if forgotten and tree.database.path.exists():
        tree.database.write(store_again)
