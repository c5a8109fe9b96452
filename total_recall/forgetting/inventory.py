"""Everything that has an id, read from the files themselves: an index may be behind."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from total_recall.events.bus import Bus
from total_recall.research.agenda import agenda_path, line_id
from total_recall.search import sources
from total_recall.search.document import Document
from total_recall.search.places import indexed_files
from total_recall.sessions.origin import Origin
from total_recall.text.spelling import normal_key
from total_recall.text.values import batches, strings
from total_recall.vault.reading import storable
from total_recall.workspace.home import Workspace
from total_recall.workspace.records import Record, RecordReader, read_records
from total_recall.workspace.scratch import Scratch, packed

_TABLES = """
    CREATE TABLE items (number INTEGER PRIMARY KEY, item);
    CREATE TABLE links (relation, id, number)
"""
_ITEMS_PER_WRITE = 1000


class Item(NamedTuple):
    id: str
    kind: str
    text: str
    sources: tuple[str, ...] = ()
    project: str = ""
    session: str = ""
    merged_into: str = ""
    origin: Origin = "external"


class Inventory:
    """Items on disk, to be read through or looked up."""

    def __init__(self, items: Iterable[Item]) -> None:
        self._scratch = Scratch(_TABLES)
        for batch in batches(enumerate(items), _ITEMS_PER_WRITE):
            rows = [(number, packed(tuple(item))) for number, item in batch]
            self._scratch.write("INSERT INTO items VALUES (?, ?)", rows)
            links = [(*link, number) for number, item in batch for link in _links(item)]
            self._scratch.write("INSERT INTO links VALUES (?, ?, ?)", links)
        self._scratch.write("CREATE INDEX by_id ON links (relation, id, number)")

    def __iter__(self) -> Iterator[Item]:
        return map(Item._make, self._scratch.unpacked("SELECT item FROM items ORDER BY number"))

    def named(self, id: str) -> list[Item]:
        return self._linked("is", id)

    def citing(self, item: Item) -> list[Item]:
        return self._linked("cites", item.id)

    def merged_into(self, item: Item) -> list[Item]:
        return self._linked("merged into", item.id)

    def _linked(self, relation: str, id: str) -> list[Item]:
        query = """
            SELECT item FROM links JOIN items USING (number)
            WHERE relation = ? AND id = ? ORDER BY number
        """
        return list(map(Item._make, self._scratch.unpacked(query, relation, _bound(id))))


def items_in(workspace: Workspace) -> Iterator[Item]:
    yield from map(_item, _documents(workspace))
    yield from (Item(event.id, "event", event.title) for event in Bus(workspace).all_events())
    yield from map(topic_item, read_records(agenda_path(workspace)))


def topic_item(line: Record) -> Item:
    """A research topic counts as citing its results and the topic that led to it."""
    fields = {normal_key(key): value for key, value in line.items()}
    cited = (*strings(fields.get("nodes")), *strings(fields.get("root")))
    text = storable(" ".join(strings(fields.get("topic"))))
    return Item(line_id(line), "topic", text, cited, origin="user")


def _links(item: Item) -> Iterator[tuple[str, bytes]]:
    yield "is", _bound(item.id)
    yield from (("cites", _bound(id)) for id in item.sources)
    if item.merged_into:
        yield "merged into", _bound(item.merged_into)


def _bound(id: str) -> bytes:
    """SQLite takes no text that has half of a character."""
    return id.encode(errors="surrogatepass")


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
