"""Reads both sides of a sync, but for the days on which they are known to agree.

Messages and archived notes are nearly all of memory, and both sides keep them by day. The rest
is read every time.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import chain

from total_recall.core.text.digest import digest
from total_recall.core.text.values import batches
from total_recall.core.workspace.files import version_of
from total_recall.core.workspace.home import Workspace
from total_recall.sharing.base import Base
from total_recall.sharing.exchange import checked, records_in
from total_recall.sharing.remote import Remote
from total_recall.store.export_format import UNDATED, day_in, key_of
from total_recall.store.kinds import SHARED_KINDS, kind_named
from total_recall.store.kinds.notes import first_id, is_repeat
from total_recall.store.messages.archive import Archive
from total_recall.store.record_table import Records

_KEYS_PER_SEARCH = 200_000


class Sides:
    def __init__(self, workspace: Workspace, remote: Remote) -> None:
        """`fetched` begins with the remote's undated records. `read` adds the others."""
        self._workspace = workspace
        self._remote = remote
        self.base = Base(workspace, remote.header())
        self.fetched = Records()
        self.problems: list[str] = []
        self.skipped: set[str] = set()
        self._fetched_days: set[str] = set()
        self._there = remote.versions()
        self._here: dict[str, str] = {}
        self._fetch([UNDATED])

    def read(self, *, whole: bool) -> Records:
        """Returns the workspace's side. Call it `at_rest`."""
        self._here = _versions_in(self._workspace)
        settled = {} if whole else self.base.settled
        self.skipped = {day for day, stamp in settled.items() if stamp == self._stamp(day)}
        while True:
            self._fetch((self._there.keys() | self.base.days()) - self.skipped)
            ours = self.read_ours_again()
            if not (involved := self._skipped_but_involved(ours)):
                return ours
            self.skipped -= involved

    def read_ours_again(self) -> Records:
        # The stamps come first, so that an edit by hand during the reading shows the next time.
        self._here = _versions_in(self._workspace)
        return Records(records_in(self._workspace, self.skipped))

    def save_base(
        self, theirs: Records, ours: Records, is_agreed: Callable[[str], bool], *, has_pushed: bool
    ) -> None:
        """`theirs` is what the remote holds now, and `ours` is from the latest reading."""
        if has_pushed:
            self._there = self._remote.versions()
        # A bad line of the remote is reported until it is gone.
        days = theirs.days() - {UNDATED} if has_pushed or not self.problems else set()
        # The number of a repeat depends on the other days.
        days -= set(map(day_in, filter(is_repeat, ours.of_kind("note"))))
        settled = {day: self._stamp(day) for day in days if self._agree_on(day, theirs, ours)}
        self.base.save(theirs, is_agreed, self.skipped, settled, has_pushed=has_pushed)

    def _agree_on(self, day: str, theirs: Records, ours: Records) -> bool:
        """A file into which somebody has put another day's message must always be read."""
        held = ours.fingerprints(day)
        filed = ({"kind": "message", "id": id} for id in Archive(self._workspace).ids_on(day))
        return held == theirs.fingerprints(day) and all(key_of(one) in held for one in filed)

    def _fetch(self, wanted: Iterable[str]) -> None:
        days = set(wanted) - self._fetched_days
        self._fetched_days |= days
        self.base.load(days)
        lines = self._remote.lines(days, self.problems)
        self.fetched.add(checked(self._workspace, lines, self.problems, self.base.fingerprint))

    def _skipped_but_involved(self, ours: Records) -> set[str]:
        """Days that a record belongs to, or that hold the id of a new record or of a repeat."""
        if not self.skipped:
            return set()
        involved = self.skipped & (ours.days() | self.fetched.days())
        repeats = filter(is_repeat, self.fetched.of_kind("note"))
        repeated = (key_of(note | {"id": first_id(note)}) for note in repeats)
        keys = chain(ours.all_keys(), self.fetched.all_keys(), repeated)
        new_keys = (key for key in keys if not self.base.fingerprint(key))
        for new in map(set, batches(new_keys, _KEYS_PER_SEARCH)):
            involved |= {day for day in self.skipped if not new.isdisjoint(self.base.of_day(day))}
        return involved

    def _stamp(self, day: str) -> str:
        return digest(self._here.get(day, ""), self._there.get(day, ""), length=16)


def _versions_in(workspace: Workspace) -> dict[str, str]:
    """For each day, a text that changes whenever one of its files does."""
    versions: dict[str, str] = defaultdict(str)
    for kind in map(kind_named, SHARED_KINDS):
        for day, path in kind.day_files(workspace).items():
            versions[day] += version_of(path)
    return versions
