"""What a kind of record must be able to do."""

from collections.abc import Callable, Container, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from total_recall.core.text.merge import merge_lines
from total_recall.core.text.storable import storable
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import Record
from total_recall.store.messages.archive import Archive
from total_recall.store.record_table import Records
from total_recall.store.vault.tombstones import Tombstones


class Change(NamedTuple):
    """A record that differs here and there. None is a record that is missing."""

    ours: Record | None
    theirs: Record | None
    # Both sides changed it, so neither may simply replace the other.
    is_contested: bool = False
    # For a file, the hashes of the lines that both sides began with, if they are known.
    base: Sequence[str] | None = None
    # False in an import, where the other version may simply be an older one.
    in_sync: bool = False


class Arrival(NamedTuple):
    workspace: Workspace
    plan: Plan
    archive: Archive
    # What the other side holds.
    theirs: Records
    # The ids of its messages that have no notes yet.
    unobserved: Container[str]
    # None if the other side knows every one of them, and has kept to them.
    tombstones: Tombstones | None

    def blocks(self, text: str) -> bool:
        return self.tombstones is not None and self.tombstones.blocks(text)


class Kind(Protocol):
    def read(self, workspace: Workspace) -> Iterable[Record]:
        """All that the workspace holds, without secrets."""

    def checked(self, record: Record, workspace: Workspace) -> Record:
        """A record from outside as `read` would give it. Raises `ValueError`."""

    def write(self, arrival: Arrival, changes: Sequence[Change]) -> None: ...


class DatedKind(Kind, Protocol):
    """A kind that has a file for each day."""

    def day_files(self, workspace: Workspace) -> dict[str, Path]: ...

    def read(self, workspace: Workspace, skipped: Container[str] = ()) -> Iterable[Record]: ...


def edit_visible(plan: Plan, path: Path, edit: Callable[[str], str]) -> None:
    """Edit a file as other machines see it. Its secrets and private spans stay as they are."""

    def edited(text: str) -> str | None:
        visible = storable(text)
        return merge_lines(visible, edit(visible), text) or None

    plan.edit(path, edited)
