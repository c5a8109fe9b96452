"""One model's vectors, in a file that only grows and is read through a memory map.

After eight bytes that give the width, each row holds a text's key and the float32 vector of one
of its chunks. The keys come from the texts alone, so the file outlives any rebuild of the index.
"""

import os
import sqlite3
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from total_recall.core.errors import Failure
from total_recall.core.workspace import disk
from total_recall.core.workspace.home import Workspace

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from total_recall.llm.embed.embedder import Vectors

_HEADER_BYTES = 8
_WIDEST = 2**15
_ROWS_PER_WRITE = 4096


class VectorFile:
    """To change it, be the index's writer."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def rows(self) -> "NDArray[Any]":
        """With the fields `key` and `vector`. A row that was cut short is left out."""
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
        new["key"], new["vector"] = keys, vectors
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
        """For each text without vectors, its key and a document's number. The newest first."""
        mark = "SELECT through FROM embedded WHERE model = ? AND size <= ?"
        (through,) = db.execute(mark, [self.path.stem, self._size()]).fetchone() or (0,)
        query = "SELECT text_key, number FROM documents WHERE number > ? ORDER BY +time DESC"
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
                "REPLACE INTO embedded SELECT ?, coalesce(max(number), 0), ? FROM documents",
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
    return VectorFile(vector_folder(workspace) / f"{identity}.f32")


def _row_type(width: int) -> Any:
    import numpy

    return numpy.dtype([("key", "<i8"), ("vector", "<f4", (width,))])
