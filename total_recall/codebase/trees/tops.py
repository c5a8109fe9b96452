"""Which of the indexed checkouts and folders a question is about."""

import os
import sqlite3

from total_recall.codebase.trees.walking import is_within, key, real_path
from total_recall.core.workspace.projects import checkout_of, name_of


def tops_near(db: sqlite3.Connection, folder: str) -> list[str]:
    """The values of `files.top` that someone who works in a folder means. There may be none.

    They are the nearest one around the folder and those inside it, else the project's others.
    """
    here = checkout_of(real_path(folder)) or real_path(folder)
    tops = [top for (top,) in db.execute("SELECT DISTINCT top FROM files ORDER BY top")]
    around = [top for top in tops if is_within(key(here), top) and not checkout_of(here)][-1:]
    inside = [top for top in tops if is_within(top, key(here))]
    return sorted({*around, *inside}) or tops_of(db, name_of(here))


def tops_of(db: sqlite3.Connection, project: str) -> list[str]:
    """One checkout of a project, since several would give everything twice."""
    rows = db.execute("SELECT DISTINCT top FROM files WHERE project = ?", [key(project)])
    return sorted(
        (top for (top,) in rows), key=lambda top: (not os.path.isdir(f"{top}/.git"), top)
    )[:1]
