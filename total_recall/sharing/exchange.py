"""A workspace as records, and records into a workspace."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from total_recall.sharing.kinds import CONTENTS, KINDS, REFUSALS
from total_recall.sharing.kinds.kind import Arrival, Change
from total_recall.sharing.records import Records, fingerprint, key_of, text_in
from total_recall.text.display import shorten
from total_recall.text.redact import redact_id
from total_recall.vault.tombstones import Tombstones
from total_recall.workspace.home import Workspace
from total_recall.workspace.plan import Plan
from total_recall.workspace.records import Record


@contextmanager
def at_rest(workspace: Workspace) -> Iterator[None]:
    """Nothing is archived, consolidated or admitted meanwhile."""
    with workspace.lock("archive"), workspace.lock("consolidation"), workspace.lock("vault"):
        yield


def snapshot(workspace: Workspace) -> Records:
    return {key: one for kind in KINDS for key, one in records_of(workspace, kind).items()}


def records_of(workspace: Workspace, kind: str) -> Records:
    return {key_of(record): record for record in KINDS[kind].read(workspace)}


def check_all(
    workspace: Workspace,
    lines: Iterable[tuple[str, Record]],
    problems: list[str],
    known: Mapping[str, str] | None = None,
) -> Records:
    """`known` has the fingerprints of records that were checked before."""
    records = {}
    for place, record in lines:
        try:
            if text_in(record, "kind") == "format":
                continue
            if record["kind"] not in KINDS:
                raise ValueError(f"its kind, {shorten(record['kind'], 40)!r}, is unknown")
            if not text_in(record, "id"):
                raise ValueError('its "id" is empty')
            if not known or known.get(key_of(record)) != fingerprint(record):
                named = record | {"id": redact_id(record["id"])}
                record = KINDS[record["kind"]].checked(named, workspace)
            records[key_of(record)] = record
        except (ValueError, RecursionError) as error:
            problems.append(f"{place} was skipped: {error}")
    return records


def only_in(records: Records, others: Records, kind: str) -> list[Record]:
    return [one for key, one in records.items() if one["kind"] == kind and key not in others]


def apply(
    workspace: Workspace,
    plan: Plan,
    changes: Sequence[Change],
    ours: Records,
    theirs: Records,
) -> None:
    """Commits `plan` with the contents. Call it `at_rest`."""
    refusals = Arrival(workspace, Plan(), theirs, None)
    _write(refusals, REFUSALS, changes)
    workspace.commit(refusals.plan)
    tombstones = Tombstones(workspace) if only_in(ours, theirs, "tombstone") else None
    _write(Arrival(workspace, plan, theirs, tombstones), CONTENTS, changes)
    workspace.commit(plan)


def _write(arrival: Arrival, kinds: Iterable[str], changes: Sequence[Change]) -> None:
    for kind in kinds:
        if mine := [one for one in changes if (one.ours or one.theirs or {})["kind"] == kind]:
            KINDS[kind].write(arrival, mine)
