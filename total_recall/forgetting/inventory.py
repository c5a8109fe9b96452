"""Everything that has an id, read from the files themselves: an index may be behind."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from total_recall.events.bus import Bus
from total_recall.search import sources
from total_recall.search.document import Document
from total_recall.search.places import indexed_files
from total_recall.sessions.origin import Origin
from total_recall.workspace.home import Workspace
from total_recall.workspace.records import RecordReader


class Item(NamedTuple):
    id: str
    kind: str
    text: str
    sources: tuple[str, ...] = ()
    project: str = ""
    session: str = ""
    merged_into: str = ""
    origin: Origin = "external"


def inventory(workspace: Workspace) -> list[Item]:
    events = (Item(event.id, "event", event.title) for event in Bus(workspace).all_events())
    return [*map(_item, _documents(workspace)), *events]


def _documents(workspace: Workspace) -> Iterator[Document]:
    for file in indexed_files(workspace.paths).values():
        path = Path(file.path)
        if file.source == "messages":
            with path.open("rb") as lines:
                yield from sources.messages(workspace, path, RecordReader(lines))
        else:
            yield from sources.WHOLE[file.source](workspace, path)


def _item(found: Document) -> Item:
    merged_into = found.replaced_by if found.status == "merged" else ""
    return Item(
        found.id,
        found.kind,
        found.text,
        found.sources,
        found.project,
        found.session,
        merged_into,
        found.origin,
    )
