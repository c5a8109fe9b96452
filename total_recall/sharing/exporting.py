"""export. It takes a few records at a time, since all of them may be more than memory holds."""

import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO

from total_recall.core.errors import BadUsage
from total_recall.core.text.storable import storable
from total_recall.core.text.values import batches
from total_recall.core.workspace import disk
from total_recall.core.workspace.committer import require_writable
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record, to_jsonl
from total_recall.core.workspace.report import Report
from total_recall.sharing.exchange import at_rest, records_in
from total_recall.sharing.telling import describe
from total_recall.store.export_format import HEADER, day_in
from total_recall.store.messages.archive import Archive

_RECORDS_PER_WRITE = 1000


def export_to_file(workspace: Workspace, path: Path) -> Report:
    """Not by a Plan: a backup disk that is full must not leave a journal that blocks all else."""
    if path.resolve().is_relative_to(workspace.paths.memory.resolve()):
        raise BadUsage(f"{path} is among the files of memory itself; export to another folder")
    if path.exists() and not path.is_file():
        raise BadUsage(f"{path} is no ordinary file; leave it out, and redirect stdout")
    counts: Counter[str] = Counter()
    with at_rest(workspace):
        if workspace.dry_run:
            counts.update(record["kind"] for record in _records(workspace))
        else:
            require_writable(path.resolve())
            disk.replace(path, _lines(workspace, counts))
    verb = "Would export" if workspace.dry_run else "Exported"
    return Report(f"{verb} {describe(counts)} to {path}.", {"path": str(path), "records": counts})


def export_to_stream(workspace: Workspace, stream: BinaryIO) -> None:
    """Through a file without a name, so that a slow reader holds up no stage."""
    with tempfile.TemporaryFile() as spool:
        with at_rest(workspace):
            spool.writelines(_lines(workspace, Counter()))
        spool.seek(0)
        shutil.copyfileobj(spool, stream)
    stream.flush()


def export_as_list(workspace: Workspace) -> list[Record]:
    with at_rest(workspace):
        return [HEADER, *_records(workspace)]


def _lines(workspace: Workspace, counts: Counter[str]) -> Iterator[bytes]:
    yield to_jsonl([HEADER]).encode()
    for batch in batches(_records(workspace), _RECORDS_PER_WRITE):
        counts.update(record["kind"] for record in batch)
        yield to_jsonl(batch).encode(errors="replace")


def _records(workspace: Workspace) -> Iterator[Record]:
    @lru_cache(maxsize=1)
    def waiting(day: str) -> set[str]:
        return set(Archive(workspace).queued(day))

    for record in records_in(workspace):
        if record["kind"] == "message":
            record["text"] = storable(record["text"])  # the archive may be edited by hand
            if record["id"] in waiting(day_in(record)):
                record["observed"] = False
        yield record
