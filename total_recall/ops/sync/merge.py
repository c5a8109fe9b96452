"""Merges what the remote holds into the workspace, record by record."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record
from total_recall.ops.forget.erase import standstill
from total_recall.ops.sync.erased import erase_here, without_erased
from total_recall.sharing.deletions import keep_in_trash, require_few
from total_recall.sharing.exchange import apply, at_rest
from total_recall.sharing.sides import Sides
from total_recall.store.export_format import key_of
from total_recall.store.kinds import SHARED_KINDS, kind_named
from total_recall.store.kinds.kind import Change
from total_recall.store.record_table import Records
from total_recall.store.vault.store import Vault

_REMOVABLE = {name for name in SHARED_KINDS if kind_named(name).is_removable}


class Merged(NamedTuple):
    # What the remote should hold now, and the part of it that this workspace holds.
    wanted: Records
    held: Records
    received: Counter[str]
    problems: list[str]


def differ_in_erasures(workspace: Workspace, fetched: Records) -> bool:
    return any(_erasures(workspace).differing(fetched, "erasure"))


def merge(workspace: Workspace, sides: Sides, missing: str) -> Merged:
    """Hold the "sync" lock. `missing` is the user's word on what has vanished here, if any."""
    fetched, erasures = sides.fetched, _erasures(workspace)
    unheard = fetched.missing_from(erasures, "erasure")
    untold = erasures.missing_from(fetched, "erasure")
    with standstill(workspace) if unheard else at_rest(workspace):
        before = sides.read(whole=bool(unheard or untold))
        theirs = without_erased(workspace, fetched, untold)
        problems = erase_here(workspace, unheard) if unheard else []
        ours = sides.read_ours_again() if unheard else before
        comparison = _Comparison(workspace, sides, before, ours, theirs)
        if missing == "restore":
            comparison.deleted.clear()
        vanished = list(filter(None, map(theirs.get, sorted(comparison.deleted))))
        if vanished and missing != "delete":
            require_few(workspace, vanished, Counter(record["kind"] for record in ours))
        keep_in_trash(workspace, [*vanished, *comparison.deleted_there()])
        apply(workspace, comparison.changes, ours, theirs)
        held, deleted = comparison.result(), comparison.deleted
        sides.save_base(fetched, held, lambda key: key in deleted or key in held, has_pushed=False)
    wanted = Records()
    wanted.include(theirs)
    wanted.remove(deleted)
    wanted.include(held)
    return Merged(wanted, held, Counter(erasure=len(unheard)) + differences(ours, held), problems)


def differences(before: Records, after: Records) -> Counter[str]:
    """By kind."""
    return Counter(kind for kind in SHARED_KINDS for _ in before.differing(after, kind))


class _Comparison:
    """Each side is judged by what it did itself, before the other's erasures reached it."""

    def __init__(
        self, workspace: Workspace, sides: Sides, before: Records, ours: Records, theirs: Records
    ) -> None:
        self._workspace = workspace
        self._sides = sides
        self._before, self._ours, self._theirs = before, ours, theirs
        removable = _REMOVABLE if _is_vault_whole(workspace) else _REMOVABLE - {"node"}
        # The keys of what was deleted here, and has not been edited there.
        self.deleted = {
            key
            for kind in removable
            for key in theirs.unlike(ours, kind)
            if key not in ours and key not in before
            if self._we_changed(key) and not self._they_changed(key)
        }

    def changes(self, kind: str) -> Iterator[Change]:
        """An edit beats a deletion. What a damaged remote lacks does not count as deleted."""
        for key in self._ours.differing(self._theirs, kind):
            mine, other = self._ours.get(key), self._theirs.get(key)
            if key in self.deleted or (mine and not self._they_changed(key)):
                continue
            if mine is None:
                yield Change(None, other)
            elif other is not None:
                yield Change(
                    mine,
                    other,
                    self._we_changed(key),
                    self._sides.base.lines.get(key),
                    in_sync=True,
                )
            elif kind in _REMOVABLE and not self._we_changed(key) and not self._sides.problems:
                yield Change(mine, None)

    def deleted_there(self) -> Iterator[Record]:
        changes = (change for kind in sorted(_REMOVABLE) for change in self.changes(kind))
        return (change.ours for change in changes if change.ours and change.theirs is None)

    def result(self) -> Records:
        """What the workspace holds once the changes are made."""
        if not any(self._all_changes()):
            return self._ours
        if not self._workspace.dry_run:
            return self._sides.read_ours_again()
        result = Records()
        result.include(self._ours)
        result.remove(key_of(one.ours) for one in self._all_changes() if one.ours)
        result.add(one.theirs for one in self._all_changes() if one.theirs)
        return result

    def _all_changes(self) -> Iterator[Change]:
        return (change for kind in SHARED_KINDS for change in self.changes(kind))

    def _we_changed(self, key: str) -> bool:
        return self._before.fingerprint(key) != self._sides.base.fingerprint(key)

    def _they_changed(self, key: str) -> bool:
        return self._sides.fetched.fingerprint(key) != self._sides.base.fingerprint(key)


def _erasures(workspace: Workspace) -> Records:
    return Records(kind_named("erasure").read(workspace))


def _is_vault_whole(workspace: Workspace) -> bool:
    """A node is not deleted because its file is broken."""
    return not Vault(workspace).contents().problems
