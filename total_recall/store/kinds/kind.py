"""What a kind of record must be able to do."""

from collections.abc import Callable, Container, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from total_recall.core.text.merge import merge_lines
from total_recall.core.text.storable import storable
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import Record
from total_recall.store.document import Document
from total_recall.store.kinds import files_in, places
from total_recall.store.kinds.walk import Walk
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


class Move(NamedTuple):
    """A project's memory on its way to another name."""

    former: str
    current: str
    # Takes the id of a session, a note, a proposal or a node, and says whether it moves.
    chooses: Callable[[str], bool]


class IndexedFile(Protocol):
    """What the index holds of one file."""

    # What its kind kept from the last reading.
    saved: str

    def replace(self, documents: Iterable[Document]) -> None: ...

    def extend(self, documents: Iterable[Document]) -> None: ...


class Kind:
    """A kind of record. It overrides what applies to it."""

    # Whether deleting one by hand deletes it on the other machines too.
    is_removable = False

    def __init__(self, name: str) -> None:
        self.name = name

    def files(self, workspace: Workspace) -> list[Path]:
        own = (place for place in places(workspace.paths) if place.kind == self.name)
        return [Path(path) for place in own for path in files_in(place)]

    def day_files(self, workspace: Workspace) -> dict[str, Path]:
        """For a kind that is large and kept by day, so that a sync can skip days."""
        return {}

    def index(self, workspace: Workspace, path: Path, indexed: IndexedFile) -> str:
        """Bring a file's documents up to date. Returns what is to be `saved`."""
        return ""

    def read(self, workspace: Workspace, skipped: Container[str] = ()) -> Iterable[Record]:
        """All that the workspace holds, without secrets, but for the `skipped` days."""
        raise NotImplementedError

    def checked(self, record: Record, workspace: Workspace) -> Record:
        """A record from outside as `read` would give it. Raises `ValueError`."""
        raise NotImplementedError

    def write(self, arrival: Arrival, changes: Sequence[Change]) -> None:
        """Plan to store what has come from another machine or an export."""
        raise NotImplementedError

    def walk_file(self, walk: Walk, path: Path, text: str) -> str | None:
        """One of its files after `forget`, or None if that goes."""
        return walk.records(text, walk.record)

    def walk_record(self, walk: Walk, record: Record) -> Record | None:
        """The same for a record as `read` gives it."""
        return record

    def move(self, workspace: Workspace, plan: Plan, move: Move) -> None:
        """Plan to file its records under a project's new name."""


def edit_visible(plan: Plan, path: Path, edit: Callable[[str], str]) -> None:
    """Edit a file as other machines see it. Its secrets and private spans stay as they are."""

    def edited(text: str) -> str | None:
        visible = storable(text)
        return merge_lines(visible, edit(visible), text) or None

    plan.edit(path, edited)
