"""What a connector is given, and what it gives back."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from total_recall.core.outside.http import Deadline
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Edit
from total_recall.core.workspace.records import Record
from total_recall.store.events.bus import Event


class Source(NamedTuple):
    """One calendar, mailbox, feed or program. Each has its own state, and fails by itself."""

    # Such as `todoist` or `mail.work`.
    name: str
    # Its connector's file in connectors/.
    module: str
    deadline: Deadline

    @property
    def kind(self) -> str:
        """`mail` for `mail.work`."""
        return self.name.partition(".")[0]

    @property
    def label(self) -> str:
        """The name that the user chose: `work` for `mail.work`."""
        return self.name.partition(".")[2] or self.name


class Poll(NamedTuple):
    events: Sequence[Event]
    state: Record
    # What was skipped while the rest was read.
    problems: Sequence[str] = ()
    # Why the poll counts as failed, although its events and state are good.
    error: str = ""
    # Changes to files that several sources share.
    edits: Sequence[tuple[Path, Edit]] = ()


class Connector(Protocol):
    """A module in connectors/. It writes nothing, and raises a Failure if it can read nothing."""

    def poll(self, workspace: Workspace, source: Source, state: Record) -> Poll: ...
