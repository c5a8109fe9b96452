"""Everything that has an id, read from the files themselves: an index may be behind."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from total_recall.events.bus import Bus
from total_recall.research.agenda import agenda_path, line_id
from total_recall.search import sources
from total_recall.search.document import Document
from total_recall.search.places import indexed_files
from total_recall.sessions.origin import Origin
from total_recall.text.spelling import normal_key
from total_recall.text.values import strings
from total_recall.vault.reading import storable
from total_recall.workspace.home import Workspace
from total_recall.workspace.records import Record, RecordReader, read_records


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
    topics = map(topic_item, read_records(agenda_path(workspace)))
    return [*map(_item, _documents(workspace)), *events, *topics]


def topic_item(line: Record) -> Item:
    """A research topic counts as citing its results and the topic that led to it."""
    fields = {normal_key(key): value for key, value in line.items()}
    cited = (*strings(fields.get("nodes")), *strings(fields.get("root")))
    text = storable(" ".join(strings(fields.get("topic"))))
    return Item(line_id(line), "topic", text, cited, origin="user")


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
        sys.intern(found.project),
        sys.intern(found.session),
        merged_into,
        found.origin,
    )
