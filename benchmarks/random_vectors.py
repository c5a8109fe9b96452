"""Gives every text of a scratch workspace as many vectors as `index` would, but random ones.

Comparing vectors takes as long whatever their values. `scale` runs this in its scratch home.
"""

import sqlite3

import numpy

from total_recall.core.workspace.home import open_workspace
from total_recall.llm.embedder import load_embedder, why_no_embedder
from total_recall.store.search import index
from total_recall.store.search.meaning import vector_file


def store() -> None:
    workspace = open_workspace()
    embedder = load_embedder(workspace)
    if embedder is None:
        raise SystemExit(why_no_embedder(workspace))
    file = vector_file(workspace, embedder.identity)
    if len(file.rows()):
        raise SystemExit(f"{workspace.root} has vectors already, so it is no scratch workspace")
    keys = index.read(workspace, _chunk_keys)
    width = embedder.embed(["any text"]).shape[1]
    vectors = numpy.random.default_rng(0).standard_normal((len(keys), width), numpy.float32)
    file.append(keys, vectors / numpy.linalg.norm(vectors, axis=1, keepdims=True))
    index.write(workspace, file.mark_complete)


def _chunk_keys(db: sqlite3.Connection) -> list[int]:
    query = "SELECT DISTINCT text_key FROM passages WHERE text_key IS NOT NULL"
    return [key for (key,) in db.execute(query)]


if __name__ == "__main__":
    store()
