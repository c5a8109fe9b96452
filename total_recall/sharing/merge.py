"""Merges what the remote holds into the workspace, record by record."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from total_recall.forgetting.erase import standstill
from total_recall.sharing.base import Base
from total_recall.sharing.erased import erase_here, without_erased
from total_recall.sharing.exchange import apply, at_rest, only_in, records_of, snapshot
from total_recall.sharing.kinds import REMOVABLE
from total_recall.sharing.kinds.kind import Change
from total_recall.sharing.records import Records, key_of
from total_recall.vault.store import Vault
from total_recall.workspace.home import Workspace
from total_recall.workspace.plan import Plan
from total_recall.workspace.records import Record


class Merged(NamedTuple):
    # What the remote should hold now, and the part of it that this workspace holds.
    wanted: Records
    held: Records
    received: list[Record]
    problems: list[str]


def differ_in_erasures(workspace: Workspace, fetched: Records) -> bool:
    theirs = {key for key, record in fetched.items() if record["kind"] == "erasure"}
    return theirs != records_of(workspace, "erasure").keys()


def merge(workspace: Workspace, base: Base, fetched: Records, *, is_damaged: bool) -> Merged:
    """Hold the "sync" lock. What a damaged remote lacks does not count as deleted."""
    unheard = only_in(fetched, records_of(workspace, "erasure"), "erasure")
    with standstill(workspace) if unheard else at_rest(workspace):
        before = snapshot(workspace)
        # Each side is judged by what it did itself, before the other's erasures reach it.
        we_changed, they_changed = base.changed_in(before), base.changed_in(fetched)
        theirs = without_erased(workspace, fetched, only_in(before, fetched, "erasure"))
        problems = erase_here(workspace, unheard) if unheard else []
        ours = snapshot(workspace) if unheard else before
        may_delete = _deletable(workspace)
        removed_here = we_changed - before.keys() - ours.keys()
        missing = (removed_here - they_changed) & theirs.keys()
        deleted = {key for key in missing if may_delete(theirs[key])}
        offered = {key: record for key, record in theirs.items() if key not in deleted}
        changes = list(_changes(ours, offered, we_changed, they_changed, base))
        changes = [change for change in changes if change.theirs or not is_damaged]
        apply(workspace, Plan(), changes, ours, theirs)
        held = _after(workspace, ours, changes)
        base.save(fetched, held.keys() | deleted)
    return Merged(offered | held, held, [*unheard, *differences(ours, held)], problems)


def differences(before: Records, after: Records) -> list[Record]:
    return [one for key, one in (before | after).items() if before.get(key) != after.get(key)]


def _changes(
    ours: Records, theirs: Records, we_changed: set[str], they_changed: set[str], base: Base
) -> Iterator[Change]:
    """An edit beats a deletion."""
    for key, record in (ours | theirs).items():
        mine, other = ours.get(key), theirs.get(key)
        if mine is None:
            yield Change(None, other)
        elif mine == other or key not in they_changed:
            continue
        elif other is not None:
            yield Change(mine, other, key in we_changed, base.lines.get(key))
        elif key not in we_changed and record["kind"] in REMOVABLE:
            yield Change(mine, None)


def _after(workspace: Workspace, ours: Records, changes: list[Change]) -> Records:
    if not workspace.dry_run:
        return snapshot(workspace) if changes else ours
    gone = {key_of(one.ours) for one in changes if one.ours and not one.theirs}
    kept = {key: record for key, record in ours.items() if key not in gone}
    return kept | {key_of(one.theirs): one.theirs for one in changes if one.theirs}


def _deletable(workspace: Workspace) -> Callable[[Record], bool]:
    """A node is not deleted because its file is broken, or its disk is not mounted."""
    vault = Vault(workspace)
    is_whole = vault.folder.is_dir() and not vault.contents().problems
    return lambda record: record["kind"] in REMOVABLE and (is_whole or record["kind"] != "node")
