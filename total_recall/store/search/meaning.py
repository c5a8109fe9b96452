"""Scores documents by how close their meaning is to a question's.

A model's vectors are in a file that only grows and is read through a memory map. After eight bytes
that give the width, each row holds the key of a passage's text, a scale, and its vector in signed
bytes. The keys come from the texts alone, so the file outlives any rebuild of the index.
"""

import os
import sqlite3
import time
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from total_recall.core.errors import Failure, explain
from total_recall.core.text.display import counted
from total_recall.core.workspace import disk
from total_recall.core.workspace.files import version_of
from total_recall.core.workspace.home import Workspace
from total_recall.llm.embedder import Embedder, load_embedder, why_no_embedder
from total_recall.store.search.conditions import Condition, among
from total_recall.store.search.matching import Scores

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from total_recall.llm.model_files import Vectors


VECTORS_SUFFIX = ".i8"
_HEADER_BYTES = 8
_WIDEST = 2**15
_ROWS_PER_WRITE = 4096
# As floats, so many still fit the processor's cache.
_ROWS_PER_PRODUCT = 256

_NEAREST = 100
# So many texts are tried against the filters, in turn, before the filters choose the texts.
_TRIED_FIRST, _TRIED = 250, 1000
_LEAST_SIMILARITY = 0.15
# After a failure, so that a batch does not wait for a time-out on each line.
_REST_SECONDS = 60


class VectorFile:
    """To change it, be the index's writer."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def rows(self) -> "NDArray[Any]":
        """With the fields `key`, `scale` and `vector`. A row that was cut short is left out."""
        import numpy

        try:
            with self.path.open("rb") as file:
                width = int.from_bytes(file.read(_HEADER_BYTES), "little")
                if 0 < width <= _WIDEST:
                    row = _row_type(width)
                    if count := (os.fstat(file.fileno()).st_size - _HEADER_BYTES) // row.itemsize:
                        return numpy.asarray(numpy.memmap(file, row, "r", _HEADER_BYTES, (count,)))
        except (FileNotFoundError, NotADirectoryError):
            pass
        return numpy.empty(0, _row_type(1))

    def append(self, keys: Sequence[int], vectors: "Vectors") -> None:
        import numpy

        old, new = self.rows(), numpy.empty(len(keys), _row_type(vectors.shape[1]))
        scales = numpy.abs(vectors).max(axis=1, keepdims=True).clip(min=1e-9) / 127
        new["key"], new["scale"], new["vector"] = keys, scales[:, 0], (vectors / scales).round()
        if not len(old):
            self._save(new, numpy.arange(len(new)))
            return
        self.require_width(old, vectors)
        os.truncate(self.path, _HEADER_BYTES + old.nbytes)
        disk.append(self.path, new.tobytes())

    def keep_only(self, keys: Collection[int]) -> None:
        import numpy

        rows = self.rows()
        is_kept = numpy.isin(rows["key"], numpy.fromiter(keys, numpy.int64))
        if not is_kept.any():
            disk.remove(self.path)
        elif not is_kept.all() or self._size() != _HEADER_BYTES + rows.nbytes:
            self._save(rows, numpy.flatnonzero(is_kept))

    def require_width(self, rows: "NDArray[Any]", vectors: "Vectors") -> None:
        if rows["vector"].shape[1] != vectors.shape[1]:
            raise Failure(
                f"the model's vectors no longer fit those in {self.path}; "
                "delete that file and run `total-recall index`"
            )

    def missing(self, db: sqlite3.Connection) -> dict[int, int]:
        """For each text without vectors, its key and a passage's number. The newest first."""
        mark = "SELECT through FROM embedded WHERE model = ? AND size <= ?"
        (through,) = db.execute(mark, [self.path.stem, self._size()]).fetchone() or (0,)
        query = """SELECT text_key, passage FROM passages CROSS JOIN documents USING (number)
            WHERE passage > ? AND +text_key IS NOT NULL ORDER BY +time DESC"""
        unchecked = dict(db.execute(query, [through]))
        if unchecked and self._size():
            import numpy

            keys = self.rows()["key"].copy()
            for key in keys[numpy.isin(keys, list(unchecked))].tolist():
                unchecked.pop(key, None)
        return unchecked

    def mark_complete(self, db: sqlite3.Connection) -> None:
        """Spares `missing` a look at the documents so far, if they all have vectors."""
        if not self.missing(db):
            db.execute(
                "REPLACE INTO embedded SELECT ?, coalesce(max(passage), 0), ? FROM passages",
                [self.path.stem, self._size()],
            )

    def _save(self, rows: "NDArray[Any]", places: "NDArray[Any]") -> None:
        """The rows at these places, a few at a time, since all may be more than memory holds."""

        def parts() -> Iterator[bytes]:
            yield rows["vector"].shape[1].to_bytes(_HEADER_BYTES, "little")
            for start in range(0, len(places), _ROWS_PER_WRITE):
                yield rows[places[start : start + _ROWS_PER_WRITE]].tobytes()

        disk.replace(self.path, parts())

    def _size(self) -> int:
        return self.path.stat().st_size if self.path.is_file() else 0


def vector_folder(workspace: Workspace) -> Path:
    return workspace.paths.derived / "vectors"


def vector_file(workspace: Workspace, identity: str) -> VectorFile:
    return VectorFile(vector_folder(workspace) / f"{identity}{VECTORS_SUFFIX}")


def stored_vectors(workspace: Workspace) -> list[VectorFile]:
    """Of each model. Any other file there is of an older form or half written, and is deleted."""
    paths = sorted(vector_folder(workspace).glob("*"))
    for path in paths:
        if path.suffix != VECTORS_SUFFIX:
            path.unlink()
    return [VectorFile(path) for path in paths if path.suffix == VECTORS_SUFFIX]


def _row_type(width: int) -> Any:
    import numpy

    return numpy.dtype([("key", "<i8"), ("scale", "<f4"), ("vector", "i1", (width,))])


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
    # The places of the texts that are tried first.
    nearest: "NDArray[Any]"


Comparison = Future[_Closeness | None]


class _Stored:
    """Mapping the vectors anew costs a third as much as comparing them."""

    def __init__(self, file: VectorFile) -> None:
        self.version, self.rows = version_of(file.path), file.rows()
        self._keys = self.rows["key"].copy()

    def closeness(self, vector: "NDArray[Any]") -> _Closeness:
        import numpy

        stored, step = self.rows["vector"], _ROWS_PER_PRODUCT
        parts = (stored[at : at + step].astype("f4") @ vector for at in range(0, len(stored), step))
        cosines = numpy.concatenate(list(parts)) * self.rows["scale"]
        return _Closeness(self._keys, cosines, _highest(cosines, _TRIED))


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

    keys, similarity, tried = closeness
    source = "passages CROSS JOIN documents USING (number)"

    def allowed_among(places: "NDArray[Any]") -> list[tuple[float, int]]:
        cosines = dict(zip(keys[places].tolist(), similarity[places].tolist(), strict=True))
        chosen = among("text_key", cosines) & allowed
        rows = db.execute(
            f"SELECT text_key, passage FROM {source} WHERE {chosen.sql}", chosen.values
        )
        return [(cosines[key], passage) for key, passage in rows]

    found = allowed_among(tried[_highest(similarity[tried], _TRIED_FIRST)])
    if len(found) <= 2 * _NEAREST or len({level for level, _ in found}) <= _NEAREST:
        found = allowed_among(tried)
    if len(found) <= _NEAREST and len(keys) > _TRIED:
        query = f"SELECT text_key FROM {source} WHERE +text_key IS NOT NULL AND ({allowed.sql})"
        rows = db.execute(query, allowed.values)
        permitted = numpy.fromiter((key for (key,) in rows), numpy.int64)
        places = numpy.flatnonzero(numpy.isin(keys, permitted))
        found = allowed_among(places[_highest(similarity[places], _TRIED)])
    return _standing_out(sorted(found, reverse=True))


def _highest(values: "NDArray[Any]", count: int) -> "NDArray[Any]":
    """Their places, in no order."""
    return values.argpartition(-count)[-count:] if len(values) > count else values.argsort()


def _standing_out(found: list[tuple[float, int]]) -> Similar:
    """`found` holds cosine and passage, the nearest first."""
    # Copies of one text tie, and must not crowd each other out.
    levels = sorted({cosine for cosine, _ in found}, reverse=True)
    floor = max([_LEAST_SIMILARITY, *levels[_NEAREST : _NEAREST + 1]])
    scores = {passage: score - floor for score, passage in found[: 2 * _NEAREST] if score > floor}
    return Similar(scores, max(levels, default=0))
