"""What `index` does, and wiping what was deleted."""

import sqlite3
from functools import partial
from typing import TYPE_CHECKING

from total_recall.core.errors import Failure
from total_recall.core.text.display import counted
from total_recall.core.text.values import batches
from total_recall.core.workspace.home import Report, Workspace, progress
from total_recall.llm.embedder import (
    Embedder,
    has_runtime,
    load_embedder,
    local_model,
    why_no_embedder,
)
from total_recall.llm.model_files import LocalModel
from total_recall.llm.tasks import OverBudget
from total_recall.store.database import PASSAGE_TEXT, compact
from total_recall.store.search import index
from total_recall.store.search.conditions import among
from total_recall.store.search.meaning import stored_vectors, vector_file
from total_recall.store.search.reranking import has_deep_extra, reranker_model

if TYPE_CHECKING:
    from total_recall.llm.model_files import Vectors

_TEXTS_PER_COMMIT = 128


def bring_up_to_date(workspace: Workspace) -> Report:
    index.refresh(workspace)
    size = index.read(workspace, _count)
    data = {"documents": size, "embedded": 0, "pending": 0, "downloaded": []}
    text = f"The index holds {counted(size, 'text')}."
    if workspace.settings.recall.mode == "keyword":
        return Report(f"{text} recall.mode is keyword, so nothing is embedded.", data)
    wanted = [] if workspace.is_scheduled else _missing_models(workspace)
    if workspace.dry_run and wanted:
        names = " and ".join(model.name for model in wanted)
        return Report(f"{text} Would download {names}.", data | {"pending": size})
    downloaded, errors = _download(workspace, wanted)
    data["downloaded"] = downloaded
    text = f"Downloaded {' and '.join(downloaded)}. {text}" if downloaded else text
    embedder = load_embedder(workspace)
    if embedder is None:
        why = "" if errors else f" It is searched by keyword only: {why_no_embedder(workspace)}."
        return Report(text + why, data | {"pending": size}, errors)
    embedding = _Embedding(workspace, embedder)
    if workspace.dry_run:
        return Report(
            f"{text} Would embed {embedding.pending:,}.", data | {"pending": embedding.pending}
        )
    index.write(workspace, lambda _: stored_vectors(workspace))
    errors += embedding.work()
    waiting = f" {embedding.pending:,} still waiting." if embedding.pending else ""
    done = f"Embedded {embedding.done:,}." if embedding.done or waiting else "Nothing new to embed."
    data |= {"embedded": embedding.done, "pending": embedding.pending}
    return Report(f"{text} {done}{waiting}", data, errors)


def fetch_models(workspace: Workspace) -> list[str]:
    """Download those that are missing. Returns what went wrong."""
    is_wanted = workspace.settings.recall.mode != "keyword"
    return _download(workspace, _missing_models(workspace))[1] if is_wanted else []


def purge(workspace: Workspace) -> None:
    """Refresh, and leave no trace of deleted text in the index or among the vectors."""
    if not workspace.dry_run:
        index.write(workspace, partial(_purge, workspace))


class _Embedding:
    """Saves as it goes, and holds the index's lock only while it saves."""

    def __init__(self, workspace: Workspace, embedder: Embedder) -> None:
        self._workspace = workspace
        self._embedder = embedder
        self._file = vector_file(workspace, embedder.identity)
        self._numbers = list(index.read(workspace, self._file.missing).values())
        self.pending = len(self._numbers)
        self.done = 0

    def work(self) -> list[str]:
        """Returns what went wrong."""
        try:
            with progress("Embedding", self.pending) as advance:
                for batch in batches(self._numbers, _TEXTS_PER_COMMIT):
                    self._embed(batch)
                    self.done += len(batch)
                    self.pending -= len(batch)
                    advance(len(batch))
        except OverBudget as error:
            self._workspace.warn(str(error))
        except Failure as error:
            return [str(error)]
        index.write(self._workspace, self._file.mark_complete)
        return []

    def _embed(self, numbers: list[int]) -> None:
        chosen = among("passage", numbers)
        query = f"SELECT text_key, {PASSAGE_TEXT} FROM passages WHERE {chosen.sql}"
        texts = index.write(self._workspace, lambda db: db.execute(query, chosen.values).fetchall())
        if texts:
            vectors = self._embedder.embed([" ".join(text.split()) for _, text in texts])
            index.write(self._workspace, partial(self._save, [key for key, _ in texts], vectors))

    def _save(self, keys: list[int], vectors: "Vectors", db: sqlite3.Connection) -> None:
        """A text that was forgotten meanwhile must leave no vector."""
        chosen = among("text_key", keys)
        rows = db.execute(f"SELECT text_key FROM passages WHERE {chosen.sql}", chosen.values)
        living = {key for (key,) in rows}
        if places := [place for place, key in enumerate(keys) if key in living]:
            self._file.append([keys[place] for place in places], vectors[places])


def _count(db: sqlite3.Connection) -> int:
    return int(db.execute("SELECT count(*) FROM documents").fetchone()[0])


def _missing_models(workspace: Workspace) -> list[LocalModel]:
    is_local = not workspace.settings.recall.embedding_provider.name and has_runtime()
    models = [local_model(workspace)] if is_local else []
    models += [reranker_model(workspace)] if has_deep_extra() else []
    return [model for model in models if not model.find(workspace)]


def _download(workspace: Workspace, models: list[LocalModel]) -> tuple[list[str], list[str]]:
    """The names of the models that came, and what went wrong with the others."""
    names, errors = [], []
    for model in models:
        try:
            model.download(workspace)
            names.append(model.name)
        except Failure as error:
            errors.append(str(error))
    return names, errors


def _purge(workspace: Workspace, db: sqlite3.Connection) -> None:
    keys = {
        key for (key,) in db.execute("SELECT text_key FROM passages WHERE text_key IS NOT NULL")
    }
    for file in stored_vectors(workspace):
        file.keep_only(keys)
    # FTS5 only notes a deletion. Its terms go when its segments are merged.
    db.execute("INSERT INTO terms (terms) VALUES ('optimize')")
    db.execute("DELETE FROM embedded")
    compact(db)
    (is_busy, _, _) = db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    if is_busy:
        raise Failure(
            f"another program is reading {workspace.paths.database('index')}, so deleted text may "
            "remain in it; close that program and try again, or delete the file"
        )
