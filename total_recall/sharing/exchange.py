"""A workspace as records, and records into a workspace."""

from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import contextmanager

from total_recall.core.text.display import shorten
from total_recall.core.text.redact import redact_id
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import Record
from total_recall.store.export_format import fingerprint, key_of, text_in
from total_recall.store.kinds import CONTENTS, REFUSALS, SHARED_KINDS, kind_named
from total_recall.store.kinds.kind import Arrival, Change
from total_recall.store.messages.archive import Archive
from total_recall.store.record_table import Records
from total_recall.store.vault.tombstones import Tombstones

_RECORDS_PER_COMMIT = 10_000
_CHARACTERS_PER_COMMIT = 8_000_000

# Gives the changes of one kind.
Changes = Callable[[str], Iterable[Change]]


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
