"""What a kind of record must be able to do, and the walk by which `forget` goes through its text.

The same walk first lists the items and then erases some, so nothing can go that was not listed.
Ids, times, speakers and tags are never part of an item's text.
"""

import json
import math
import re
from collections.abc import Callable, Collection, Container, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from total_recall.core.origin import Origin
from total_recall.core.text.display import FORGOTTEN
from total_recall.core.text.front_matter import BadYaml, split
from total_recall.core.text.merge import merge_lines
from total_recall.core.text.redact import storable
from total_recall.core.text.values import normal_key, strings
from total_recall.core.text.words import word_set
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import Record, parse_record, to_jsonl
from total_recall.store.document import Document
from total_recall.store.export_format import Records
from total_recall.store.kinds.places import files_in, places
from total_recall.store.messages import Archive
from total_recall.store.vault.tombstones import Tombstones

# The kind of what a stage left behind and nobody said: a line of a log, a value in a state file.
TRACE = "trace"
OUR_ID = r"\b(?:[moi]-[0-9a-f]{12,14}p?|(?:OBS|CHUNK)-\d{8}-\d+)\b"
# The keys of JSON and of front matter that say how a thing is treated, and not what it says.
LABELS = word_set("""
    id host session message_id timestamp role origin project source type status kind thread sources
    key path priority root tags model stage insight about nodes
    slug category title modality immutable schema_version confidence importance created updated
    last_accessed decay sentiment_polarity sentiment_target predicate routes_to_skills
""")
TIME_OR_PATH = r"\d{4}-\d\d-\d\d(?:T\d\d:[\d:.+Z-]+)?|/\S*"
# The keys under which a record has what it says. It goes if that does.
_SAYING = ("text", "content", "fact", "reminder", "topic")
# What stands before the words of a line: a log's time and command, or a mark of Markdown.
_LINE_START = r"\[\d[^\]]*\] \[[\w-]+\] |\s*(?:[-*+]|#{1,6}) +|\*\*[\w ]+\*\*: "
_GONE = object()


class Item(NamedTuple):
    """A text that can be listed and erased. One without an id goes by the name of its file."""

    id: str
    kind: str
    text: str  # what it says, without its time, speaker or tags
    sources: tuple[str, ...] = ()
    project: str = ""
    session: str = ""
    merged_into: str = ""
    origin: Origin = "user"
    time: float = 0  # when it was said, in epoch seconds, if that is known
    speaker: str = ""
    # A message's role, or a note's type.
    type: str = ""
    # It is in a backup, in undo history or in the trash. Erasing it leaves the original alone.
    is_copy: bool = False
    # When its file last changed, for an item without a time.
    changed: float = math.inf

    @property
    def key(self) -> tuple[str, str]:
        """The same for an item and its copies."""
        return self.id, self.text


# Returns an item's text as it should be from now on, or None if the item is to go.
Visit = Callable[[Item], str | None]


# Makes an item of a record's fields and of what it says.
ItemOf = Callable[[Record, str], Item]


class Walk:
    """Each method takes a text or a value, and returns it with the visitor's changes."""

    def __init__(
        self,
        workspace: Workspace,
        visit: Visit,
        name: str,
        nodes: Collection[str] = (),
        *,
        is_copy: bool = False,
    ) -> None:
        """`name` is the file's. `nodes` are the ids that no link may name any longer."""
        self.workspace = workspace
        self.visit = (lambda item: visit(item._replace(is_copy=True))) if is_copy else visit
        self.name = name
        self.nodes = nodes
        self.is_copy = is_copy

    def lines(self, text: str) -> str:
        try:
            head = text.removesuffix(split(text).body)
        except BadYaml:
            head = ""
        kept = (self.line(line) for line in text[len(head) :].split("\n"))
        return head + "\n".join(line for line in kept if line is not None)

    def line(self, line: str) -> str | None:
        start = marker[0] if (marker := re.match(_LINE_START, line)) else ""
        words, opening, comment = line[len(start) :].rpartition(" <!-- dc:")
        words, comment = (words, opening + comment) if opening else (comment, "")
        # A note that stays may still name the one that replaced it.
        cited = tuple(re.findall(OUR_ID, re.sub(r"dc:replaced_by=\S+", "", line)))
        if not cited and not re.search(r"\w", words):
            return line
        rest = self.visit(Item(self.name, TRACE, words, cited))
        return None if rest is None else start + rest + comment

    def document(self, text: str) -> str | None:
        """A file of JSON."""
        try:
            value = json.loads(text)
        except (ValueError, RecursionError):
            return self.lines(text)
        if (rest := self.value(value)) == value:
            return text
        return None if rest is None else json.dumps(rest, ensure_ascii=False, indent=2) + "\n"

    def records(self, text: str, walk: Callable[[Record], Record | None]) -> str:
        """A file of JSONL."""
        kept: list[str | None] = []
        for line in text.split("\n"):
            if (record := parse_record(line)) is None:
                kept.append(self.line(line))
            elif (rest := walk(record)) is not None:
                kept.append(line if rest == record else to_jsonl([rest]).rstrip("\n"))
        return "\n".join(line for line in kept if line is not None)

    def value(self, value: Any) -> Any:
        """Any parsed value. None if it goes."""
        return None if (rest := self._value(value, None)) is _GONE else rest

    def record(self, value: Record, item_of: ItemOf | None = None) -> Record | None:
        """Without `item_of`, what it says is a trace."""
        keys = {normal_key(key): key for key in value}
        fields = {name: value[key] for name, key in keys.items()}
        said = next((keys[key] for key in _SAYING if isinstance(fields.get(key), str)), None)
        text = value[said] if said else ""
        cited = (id for key in ("id", "sources", "insight") for id in strings(fields.get(key)))
        item = (
            item_of(fields, text)
            if text and item_of
            else Item(self.name, TRACE, text, tuple(cited), str(fields.get("project") or ""))
        )
        words = self.visit(item) if item.text or item.sources else ""
        if words is None:
            return None
        inner = item_of if "rumination_notes" in value else None
        rest = {
            key: words if key == said else self._field(key, each, inner)
            for key, each in value.items()
        }
        if rest.get("insight") is _GONE:  # an alert in the outbox cannot do without it
            return None
        if "monologue_fragment" in rest and rest != value:
            rest["monologue_fragment"] = ""  # it tells of the same things in other words
        return {key: each for key, each in rest.items() if each is not _GONE}

    def _value(self, value: Any, item_of: ItemOf | None) -> Any:
        if isinstance(value, str) and value and not re.fullmatch(TIME_OR_PATH, value):
            return self.visit(Item(self.name, TRACE, value)) or FORGOTTEN
        if isinstance(value, list):
            return [rest for item in value if (rest := self._value(item, item_of)) is not _GONE]
        if isinstance(value, dict):
            return _GONE if (rest := self.record(value, item_of)) is None else rest
        return value

    def _field(self, key: str, value: Any, item_of: ItemOf | None) -> Any:
        is_label = normal_key(key) in LABELS - {"title"} and not isinstance(value, dict)
        return value if is_label else self._value(value, item_of)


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
