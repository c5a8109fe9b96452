"""Every text that memory holds, read from the files themselves: an index may be behind."""

from collections.abc import Iterable, Iterator

from total_recall.core.text.values import batches
from total_recall.core.workspace.scratch import Scratch, packed
from total_recall.store.kinds.walk import TRACE, Item

FOLDER = "indexed folder"

_TABLES = """
    CREATE TABLE items (number INTEGER PRIMARY KEY, item);
    CREATE TABLE links (relation, id, number)
"""
_ITEMS_PER_WRITE = 1000


class Inventory:
    """Items on disk, to be read through or looked up."""

    def __init__(self, items: Iterable[Item]) -> None:
        self._scratch = Scratch(_TABLES)
        for batch in batches(enumerate(items), _ITEMS_PER_WRITE):
            rows = [(number, packed(tuple(item))) for number, item in batch]
            self._scratch.write("INSERT INTO items VALUES (?, ?)", rows)
            links = [
                (how, _bound(id), number) for number, item in batch for how, id in _links(item)
            ]
            self._scratch.write("INSERT INTO links VALUES (?, ?, ?)", links)
        self._scratch.write("CREATE INDEX by_id ON links (relation, id, number)")

    def __iter__(self) -> Iterator[Item]:
        return map(Item._make, self._scratch.unpacked("SELECT item FROM items ORDER BY number"))

    def named(self, id: str) -> list[Item]:
        return self._linked("is", id)

    def sources_of(self, item: Item, *kinds: str) -> list[Item]:
        cited = (source for id in item.sources for source in self.named(id))
        return [source for source in cited if source.kind in kinds and not source.is_copy]

    def citing(self, item: Item) -> list[Item]:
        return self._linked("cites", item.id)

    def merged_into(self, item: Item) -> list[Item]:
        return self._linked("merged into", item.id)

    def session(self, name: str) -> list[Item]:
        """Its messages, in the order in which they were said."""
        return sorted(self._linked("said in", name), key=lambda message: message.time)

    def _linked(self, relation: str, id: str) -> list[Item]:
        query = """
            SELECT item FROM links JOIN items USING (number)
            WHERE relation = ? AND id = ? ORDER BY number
        """
        return list(map(Item._make, self._scratch.unpacked(query, relation, _bound(id))))


def _links(item: Item) -> Iterator[tuple[str, str]]:
    if item.kind != TRACE:
        yield "is", item.id
    yield from (("cites", id) for id in item.sources)
    if item.merged_into:
        yield "merged into", item.merged_into
    if item.session:
        yield "said in", item.session


def _bound(id: str) -> bytes:
    """SQLite takes no text that has half of a character."""
    return id.encode(errors="surrogatepass")
