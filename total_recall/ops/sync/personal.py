"""One person's machines. Each merges the remote into its workspace, then pushes the result.

Git merges nothing. It only refuses a push that is not on top of the latest one.
"""

import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from total_recall.core import limits
from total_recall.core.errors import Failure
from total_recall.core.outside.programs import ProgramFailed
from total_recall.core.workspace.home import Report, Workspace
from total_recall.core.workspace.records import Record
from total_recall.ops.erase import clone_folder, erase_here, without_erased
from total_recall.ops.schedule.table import standstill
from total_recall.sharing.exchange import (
    apply,
    at_rest,
    describe,
    first_of,
    keep_in_trash,
    require_few,
)
from total_recall.sharing.remote import Remote
from total_recall.sharing.sides import Sides
from total_recall.store.export_format import Records, key_of
from total_recall.store.kinds import SHARED_KINDS, kind_named
from total_recall.store.kinds.kind import Change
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


def sync_with(workspace: Workspace, address: str, missing: str) -> Report:
    """Hold the "sync" lock."""
    if not workspace.dry_run:
        return _Sync(workspace, Remote(workspace, address, clone_folder(workspace)), missing).run()
    with tempfile.TemporaryDirectory() as folder:
        return _Sync(workspace, Remote(workspace, address, Path(folder, "clone")), missing).run()


class _Sync:
    def __init__(self, workspace: Workspace, remote: Remote, missing: str) -> None:
        self._missing = missing
        self._workspace = workspace
        self._remote = remote
        self._received: Counter[str] = Counter()
        self._sent: Counter[str] = Counter()
        self._problems: list[str] = []

    def run(self) -> Report:
        try:
            head = self._with_retries()
        finally:
            self._remote.drop_unkept_clone()
        received, sent = describe(self._received), describe(self._sent)
        text = f"Received {received}. Sent {sent}."
        if self._workspace.dry_run:
            text = f"Would receive {received}, and send {sent}."
        data = {"received": dict(self._received), "sent": dict(self._sent), "commit": head}
        return Report(text, data, first_of(list(dict.fromkeys(self._problems))))

    def _with_retries(self) -> str:
        head = self._remote.head()
        for _ in range(limits.SYNC_ATTEMPTS):
            try:
                return self._exchange(head)
            except ProgramFailed:
                tried, head = head, self._remote.head()
                if head == tried:
                    raise
        raise Failure("other machines keep pushing to the remote; the next sync tries again")

    def _exchange(self, head: str) -> str:
        """Returns the remote's latest commit."""
        workspace, remote = self._workspace, self._remote
        remote.fetch(head)
        sides = Sides(workspace, remote)
        if not differ_in_erasures(workspace, sides.fetched):
            remote.keep_clone()
        wanted, held, received, problems = merge(workspace, sides, self._missing)
        self._received += received
        self._problems += [*sides.problems, *problems]
        self._sent = differences(sides.fetched, wanted)
        if not self._sent or workspace.dry_run:
            return head
        head = remote.push(sides.base.next_header(), wanted, sides.skipped)
        sides.save_base(wanted, held, lambda key: key in held, has_pushed=True)
        return head
