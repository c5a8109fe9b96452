"""Every item that `forget` could reach. A large file is parsed only once it may hold one."""

from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import count
from pathlib import Path

from total_recall.core.text.values import batches
from total_recall.core.workspace.scratch import Scratch, packed
from total_recall.store.erase.sieve import Sieve, Sought, may_hold
from total_recall.store.kinds.kind import TRACE, Item

_TABLES = """
    CREATE TABLE items (number INTEGER PRIMARY KEY, item);
    CREATE TABLE links (relation, id, number);
    CREATE INDEX by_id ON links (relation, id, number)
"""
_ITEMS_PER_WRITE = 1000


class Inventory:
    """Items on disk, to be read through or looked up."""

    def __init__(
        self,
        items: Iterable[Item],
        unread: Sieve | None = None,
        read: Callable[[Path], Iterable[Item]] = lambda _: (),
    ) -> None:
        self._scratch, self._numbers = Scratch(_TABLES), count()
        self.unread, self._read = unread or Sieve(), read
        self._add(items)

    def __iter__(self) -> Iterator[Item]:
        self._open(self.unread.take_all())
        return self._opened()

    def holding(self, sought: Collection[Sought]) -> Iterator[Item]:
        """At least those that hold any of these."""
        self._open(self.unread.take(sought))
        is_likely = may_hold(sought)
        return (item for item in self._opened() if is_likely(f"{item.speaker} {item.text}"))

    def named(self, id: str) -> list[Item]:
        if not self._linked("is", id) and id.startswith("o-"):
            self._open(self.unread.take_all())  # a note that was typed by hand does not show its id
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
        # With its key, since a name such as "main" is in every file.
        return sorted(self._linked("said in", name, "session"), key=lambda message: message.time)

    def _linked(self, relation: str, id: str, key: str = "") -> list[Item]:
        self._open(self.unread.take([[[key + id]]]))
        query = """
            SELECT item FROM links JOIN items USING (number)
            WHERE relation = ? AND id = ? ORDER BY number
        """
        return list(map(Item._make, self._scratch.unpacked(query, relation, _bound(id))))

    def _opened(self) -> Iterator[Item]:
        return map(Item._make, self._scratch.unpacked("SELECT item FROM items ORDER BY number"))

    def _open(self, paths: list[Path]) -> None:
        self._add(item for path in paths for item in self._read(path))

    def _add(self, items: Iterable[Item]) -> None:
        for batch in batches(zip(self._numbers, items, strict=False), _ITEMS_PER_WRITE):
            rows = [(number, packed(tuple(item))) for number, item in batch]
            self._scratch.write("INSERT INTO items VALUES (?, ?)", rows)
            links = [
                (how, _bound(id), number) for number, item in batch for how, id in _links(item)
            ]
            self._scratch.write("INSERT INTO links VALUES (?, ?, ?)", links)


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
