"""A workspace as records, and records into a workspace.

They go a few at a time, since all of them may be more than memory holds.
"""

import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO

from total_recall.core.errors import BadUsage, Failure
from total_recall.core.text.display import counted, shorten
from total_recall.core.text.redact import redact_id, storable
from total_recall.core.text.values import batches
from total_recall.core.workspace import disk
from total_recall.core.workspace.committer import require_writable
from total_recall.core.workspace.home import Report, Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import Record, read_records, to_jsonl
from total_recall.store.export_format import HEADER, Records, day_in, fingerprint, key_of, text_in
from total_recall.store.kinds import CONTENTS, REFUSALS, SHARED_KINDS, kind_named
from total_recall.store.kinds.kind import Arrival, Change
from total_recall.store.messages import Archive
from total_recall.store.vault.store import Vault
from total_recall.store.vault.tombstones import Tombstones

_SHOWN_PROBLEMS = 20
_NOUNS = {"insights": "rumination run", "forgotten": "forgotten id", "topic": "research topic"}

_RECORDS_PER_COMMIT = 10_000
_CHARACTERS_PER_COMMIT = 8_000_000

# Gives the changes of one kind.
Changes = Callable[[str], Iterable[Change]]

_RECORDS_PER_WRITE = 1000

# So many are much, however large the memory.
_MANY = 20
# Of a kind that has lost more than half.
_SEVERAL = 2


def describe(counts: Mapping[str, int]) -> str:
    parts = (counted(number, _NOUNS.get(kind, kind)) for kind, number in counts.items())
    return ", ".join(parts) or "nothing"


def first_of(problems: list[str]) -> list[str]:
    more = len(problems) - _SHOWN_PROBLEMS
    return [*problems[:_SHOWN_PROBLEMS], f"and {more:,} more"] if more > 0 else problems


@contextmanager
def at_rest(workspace: Workspace) -> Iterator[None]:
    """Nothing is archived, consolidated or admitted meanwhile."""
    with workspace.lock("archive"), workspace.lock("consolidation"), workspace.lock("vault"):
        yield


def records_in(workspace: Workspace, skipped: Container[str] = ()) -> Iterator[Record]:
    """The files of the `skipped` days are not read."""
    for name in SHARED_KINDS:
        yield from kind_named(name).read(workspace, skipped)


def checked(
    workspace: Workspace,
    lines: Iterable[tuple[str, Record]],
    problems: list[str],
    known: Callable[[str], str] | None = None,
) -> Iterator[Record]:
    """`known` gives, by key, the fingerprint of a record that was checked before."""
    for place, record in lines:
        try:
            if text_in(record, "kind") == "format":
                continue
            if record["kind"] not in SHARED_KINDS:
                raise ValueError(f"its kind, {shorten(record['kind'], 40)!r}, is unknown")
            if not text_in(record, "id"):
                raise ValueError('its "id" is empty')
            if not known or known(key_of(record)) != fingerprint(record):
                named = record | {"id": redact_id(record["id"])}
                record = kind_named(record["kind"]).checked(named, workspace)
        except (ValueError, RecursionError) as error:
            problems.append(f"{place} was skipped: {error}")
        else:
            yield record


def apply(
    workspace: Workspace,
    changes: Changes,
    ours: Records,
    theirs: Records,
    unobserved: Container[str] = (),
) -> None:
    """Call it `at_rest`. A change is made whole or not at all, so a second run does the rest."""
    arrival = Arrival(workspace, Plan(), Archive(workspace), theirs, unobserved, None)
    _write(arrival, REFUSALS, changes)
    tombstones = Tombstones(workspace) if ours.missing_from(theirs, "tombstone") else None
    _write(arrival._replace(plan=Plan(), tombstones=tombstones), CONTENTS, changes)


def _write(arrival: Arrival, kinds: Iterable[str], changes: Changes) -> None:
    """Only messages and notes are split over commits. A node needs its rivals and its conflict."""
    workspace = arrival.workspace
    for kind in kinds:
        may_split = kind in ("message", "note") and not workspace.dry_run
        portions = _portions(changes(kind)) if may_split else [list(changes(kind))]
        for number, portion in enumerate(filter(None, portions)):
            if number:
                workspace.commit(arrival.plan)
                arrival = arrival._replace(plan=Plan())
            kind_named(kind).write(arrival, portion)
    workspace.commit(arrival.plan)


def _portions(changes: Iterable[Change]) -> Iterator[list[Change]]:
    portion: list[Change] = []
    characters = 0
    for change in changes:
        portion.append(change)
        characters += len(change.theirs["text"]) if change.theirs else 0
        if len(portion) >= _RECORDS_PER_COMMIT or characters >= _CHARACTERS_PER_COMMIT:
            yield portion
            portion, characters = [], 0
    yield portion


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


def require_few(workspace: Workspace, missing: list[Record], held: Counter[str]) -> None:
    """`held` counts the records that are still here, by kind."""
    counts = Counter(record["kind"] for record in missing if _is_the_users(record))
    is_unmounted = counts["node"] and Vault(workspace).has_vanished
    if is_unmounted or any(
        n >= _MANY or (n >= _SEVERAL and n > held[kind]) for kind, n in counts.items()
    ):
        raise Failure(
            f"nothing was synced, because much has vanished from {workspace.paths.memory} at once: "
            f"{describe(counts)}. If a disk is not mounted, mount it. Otherwise run `total-recall "
            "sync --missing restore` to get it back, or `--missing delete` to delete it everywhere"
        )


def keep_in_trash(workspace: Workspace, records: Iterable[Record]) -> None:
    """As an export, which `import` brings back."""
    path = workspace.paths.trash / f"{workspace.today()}.jsonl"
    if records := list(filter(_is_the_users, records)):
        kept = set(map(fingerprint, read_records(path)))
        plan = Plan()
        plan.append_records(
            path, (one for one in (HEADER, *records) if fingerprint(one) not in kept)
        )
        workspace.commit(plan)
        workspace.log(f"what the sync deletes is kept in {path}")


def _is_the_users(record: Record) -> bool:
    """The stages clear hints, their own lists and conflict files away by themselves."""
    is_hint = record["kind"] == "note" and "dc:type=hook" in record["text"]
    return not is_hint and not (
        record["kind"] == "file" and record["id"].startswith(("state/", "inbox/"))
    )
