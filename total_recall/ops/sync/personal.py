"""One person's machines. Each merges the remote into its workspace, then pushes the result.

Git merges nothing. It only refuses a push that is not on top of the latest one.
"""

import tempfile
from collections import Counter
from pathlib import Path

from total_recall.core import limits
from total_recall.core.errors import Failure
from total_recall.core.outside.programs import ProgramFailed
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.report import Report
from total_recall.ops.forget.erase import clone_folder
from total_recall.ops.sync.merge import differ_in_erasures, differences, merge
from total_recall.sharing.remote import Remote
from total_recall.sharing.sides import Sides
from total_recall.sharing.telling import describe, first_of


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
