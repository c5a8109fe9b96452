"""Scores documents by how close their meaning is to a question's."""

import sqlite3
import time
from collections.abc import Collection
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING, Any, NamedTuple

from total_recall.core.errors import Failure, explain
from total_recall.core.text.display import counted
from total_recall.core.workspace.files import version_of
from total_recall.core.workspace.home import Workspace
from total_recall.llm.embed.embedder import Embedder, load_embedder, why_no_embedder
from total_recall.store.search.database import Condition, among
from total_recall.store.search.scores import Scores
from total_recall.store.search.vectors import VectorFile, vector_file

if TYPE_CHECKING:
    from numpy.typing import NDArray

_NEAREST = 100
# So many texts are tried against the filters, in turn, before the filters choose the texts.
_TRIED_FIRST, _TRIED = 250, 1000
_LEAST_SIMILARITY = 0.15
# After a failure, so that a batch does not wait for a time-out on each line.
_REST_SECONDS = 60


class Similar(NamedTuple):
    # How far each of the nearest documents stands out from the rest.
    scores: Scores
    # None while some texts have no vectors, since one of those may be nearer.
    best_cosine: float | None
    unembedded: Collection[int] = ()


class _Closeness(NamedTuple):
    """Of each text to a question."""

    keys: "NDArray[Any]"
    similarity: "NDArray[Any]"
    # The cosine of its nearest chunk.
    peaks: "NDArray[Any]"
    # The places of the texts that are tried first.
    nearest: "NDArray[Any]"


Comparison = Future[_Closeness | None]


class _Stored:
    """The vectors, grouped by text. Mapping them anew costs a third as much as comparing them."""

    def __init__(self, file: VectorFile) -> None:
        import numpy

        self.version, self.rows = version_of(file.path), file.rows()
        keys = self.rows["key"].copy()
        is_first = numpy.concatenate([[True], keys[1:] != keys[:-1]])[: len(keys)]
        self._starts = numpy.flatnonzero(is_first)
        self._keys = keys[self._starts]
        self._chunks = numpy.diff(self._starts, append=len(keys)).astype(numpy.float32)

    def closeness(self, vector: "NDArray[Any]") -> _Closeness:
        import numpy

        cosines = self.rows["vector"] @ vector
        peaks = numpy.maximum.reduceat(cosines, self._starts)
        means = numpy.add.reduceat(cosines, self._starts) / self._chunks
        # A text that is about the subject beats one that mentions it.
        similarity = (peaks + means) / 2
        return _Closeness(self._keys, similarity, peaks, _highest(similarity, _TRIED))


class Meaning:
    def __init__(self, workspace: Workspace, embedder: Embedder) -> None:
        self._workspace = workspace
        self._embedder = embedder
        self._file = vector_file(workspace, embedder.identity)
        self._stored: _Stored | None = None
        self._rests_until = 0.0
        self._failure = ""

    def compare(self, text: str) -> Comparison:
        """Works in a thread, so that the caller can match words meanwhile."""
        pool = ThreadPoolExecutor(1)
        comparison = pool.submit(self._compare, text)
        pool.shutdown(wait=False)
        return comparison

    def similar(
        self, db: sqlite3.Connection, comparison: Comparison, allowed: Condition
    ) -> Similar | None:
        """None if there are no vectors to compare, or the model fails."""
        closeness = comparison.result()
        if missing := self._file.missing(db):
            self._workspace.warn(
                f"{counted(len(missing), 'text')} can be found by keyword only, "
                "until `total-recall index` has run"
            )
        if closeness is None:
            return None
        similar = _nearest(db, closeness, allowed)
        return Similar(similar.scores, None, missing.values()) if missing else similar

    def _compare(self, text: str) -> _Closeness | None:
        stored = self._stored
        if stored is None or stored.version != version_of(self._file.path):
            stored = self._stored = _Stored(self._file)
        if not len(stored.rows):
            return None
        if time.monotonic() >= self._rests_until:
            try:
                vectors = self._embedder.embed([text])
                self._file.require_width(stored.rows, vectors)
                return stored.closeness(vectors[0])
            except (Failure, OSError) as error:
                self._rests_until = time.monotonic() + _REST_SECONDS
                self._failure = explain(error)
        self._workspace.warn(f"searched by keyword only: {self._failure}")
        return None


def load_meaning(workspace: Workspace) -> Meaning | None:
    if embedder := load_embedder(workspace):
        return Meaning(workspace, embedder)
    workspace.warn(f"searched by keyword only: {why_no_embedder(workspace)}")
    return None


def _nearest(db: sqlite3.Connection, closeness: _Closeness, allowed: Condition) -> Similar:
    import numpy

    keys, similarity, peaks, tried = closeness

    def allowed_among(places: "NDArray[Any]") -> list[tuple[float, float, int]]:
        figures = zip(similarity[places].tolist(), peaks[places].tolist(), strict=True)
        figures_of = dict(zip(keys[places].tolist(), figures, strict=True))
        chosen = among("text_key", figures_of) & allowed
        rows = db.execute(
            f"SELECT text_key, number FROM documents WHERE {chosen.sql}", chosen.values
        )
        return [(*figures_of[key], number) for key, number in rows]

    found = allowed_among(tried[_highest(similarity[tried], _TRIED_FIRST)])
    if len(found) <= 2 * _NEAREST or len({level for level, _, _ in found}) <= _NEAREST:
        found = allowed_among(tried)
    if len(found) <= _NEAREST and len(keys) > _TRIED:
        rows = db.execute(f"SELECT text_key FROM documents WHERE {allowed.sql}", allowed.values)
        permitted = numpy.fromiter((key for (key,) in rows), numpy.int64)
        places = numpy.flatnonzero(numpy.isin(keys, permitted))
        found = allowed_among(places[_highest(similarity[places], _TRIED)])
    return _standing_out(sorted(found, reverse=True))


def _highest(values: "NDArray[Any]", count: int) -> "NDArray[Any]":
    """Their places, in no order."""
    return values.argpartition(-count)[-count:] if len(values) > count else values.argsort()


def _standing_out(found: list[tuple[float, float, int]]) -> Similar:
    """`found` holds similarity, best cosine and number, the nearest first."""
    # Copies of one text tie, and must not crowd each other out.
    levels = sorted({similarity for similarity, _, _ in found}, reverse=True)
    floor = max([_LEAST_SIMILARITY, *levels[_NEAREST : _NEAREST + 1]])
    scores = {number: score - floor for score, _, number in found[: 2 * _NEAREST] if score > floor}
    return Similar(scores, max((cosine for _, cosine, _ in found), default=0))
