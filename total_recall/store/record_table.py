"""The records of one side, on disk, since all of them may be more than memory holds."""

from collections.abc import Iterable, Iterator

from total_recall.core.workspace.records import Record
from total_recall.core.workspace.scratch import Scratch, packed
from total_recall.store.export_format import day_in, fingerprint, key_of

_TABLES = """
    CREATE TABLE records (key TEXT UNIQUE, kind, day, fingerprint, record);
    CREATE INDEX by_kind ON records (kind);
    CREATE INDEX by_day ON records (day)
"""
_PUT = """
    INSERT INTO records VALUES (?, ?, ?, ?, ?) ON CONFLICT (key) DO UPDATE
    SET day = excluded.day, fingerprint = excluded.fingerprint, record = excluded.record
"""


class Records:
    """By `key_of`, in the order in which they came. A later version keeps the first one's place."""

    def __init__(self, records: Iterable[Record] = ()) -> None:
        self._scratch = Scratch(_TABLES)
        self.add(records)

    def add(self, records: Iterable[Record]) -> None:
        rows = ((key_of(r), r["kind"], day_in(r), fingerprint(r), packed(r)) for r in records)
        self._scratch.write(_PUT, rows)

    def include(self, other: "Records") -> None:
        self._scratch.write(_PUT, other._scratch.read("SELECT * FROM records ORDER BY rowid"))

    def remove(self, keys: Iterable[str]) -> None:
        self._scratch.write("DELETE FROM records WHERE key = ?", ([key] for key in keys))

    def __iter__(self) -> Iterator[Record]:
        return self._where("true")

    def __contains__(self, key: object) -> bool:
        return any(self._scratch.read("SELECT 1 FROM records WHERE key = ?", key))

    def get(self, key: str) -> Record | None:
        return next(self._where("key = ?", key), None)

    def of_kind(self, kind: str) -> Iterator[Record]:
        return self._where("kind = ?", kind)

    def of_day(self, day: str) -> Iterator[Record]:
        return self._where("day = ?", day)

    def all_keys(self) -> Iterator[str]:
        return (key for (key,) in self._scratch.read("SELECT key FROM records"))

    def days(self) -> set[str]:
        return {day for (day,) in self._scratch.read("SELECT DISTINCT day FROM records")}

    def fingerprint(self, key: str) -> str:
        """Empty for a record that is missing."""
        found = self._scratch.read("SELECT fingerprint FROM records WHERE key = ?", key)
        return str(next(found, [""])[0])

    def fingerprints(self, day: str) -> dict[str, str]:
        return dict(self._scratch.read("SELECT key, fingerprint FROM records WHERE day = ?", day))

    def unlike(self, other: "Records", kind: str) -> Iterator[str]:
        """The keys of the records here that the other side lacks, or has in another version."""
        query = "SELECT key, fingerprint FROM records WHERE kind = ? ORDER BY rowid"
        rows = self._scratch.read(query, kind)
        return (key for key, version in rows if version != other.fingerprint(key))

    def differing(self, other: "Records", kind: str) -> Iterator[str]:
        """Those, and the keys that only the other side has."""
        yield from self.unlike(other, kind)
        yield from (key for key in other.unlike(self, kind) if key not in self)

    def missing_from(self, other: "Records", kind: str) -> list[Record]:
        return [record for record in self.of_kind(kind) if key_of(record) not in other]

    def _where(self, condition: str, *values: str) -> Iterator[Record]:
        query = f"SELECT record FROM records WHERE {condition} ORDER BY rowid"
        return self._scratch.unpacked(query, *values)
