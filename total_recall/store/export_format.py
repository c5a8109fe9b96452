"""The format of exports and syncs: JSONL with the version first, and then a record a line."""

import json
import math
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from total_recall.core.clock import DAY
from total_recall.core.errors import BadUsage
from total_recall.core.text.display import digest
from total_recall.core.text.encoding import lines_of
from total_recall.core.text.values import number
from total_recall.core.workspace.records import Record, parse_record
from total_recall.core.workspace.scratch import Scratch, packed

VERSION = 1
HEADER = {"kind": "format", "name": "total-recall", "version": VERSION}
# The day of a record that has none.
UNDATED = "undated"

_DAY_FIELDS = {"message": "timestamp", "note": "place"}
_CONFLICT_MARKER = r"(?:<{7}|={7}|>{7}|\|{7})(?: .*)?"

_TABLES = """
    CREATE TABLE records (key TEXT UNIQUE, kind, day, fingerprint, record);
    CREATE INDEX by_kind ON records (kind);
    CREATE INDEX by_day ON records (day)
"""
_PUT = """
    INSERT INTO records VALUES (?, ?, ?, ?, ?) ON CONFLICT (key) DO UPDATE
    SET day = excluded.day, fingerprint = excluded.fingerprint, record = excluded.record
"""


def key_of(record: Record) -> str:
    """A hash, because a node's id is made of its words and keys are kept after a `forget`."""
    return digest(record["kind"], record["id"], length=16)


def fingerprint(record: Record) -> str:
    return digest(json.dumps(record, sort_keys=True), length=16)


def day_in(record: Record) -> str:
    """The day of the file in which a message or an archived note is kept."""
    field = _DAY_FIELDS.get(str(record.get("kind")))
    day = re.match(DAY, str(record.get(field)), re.ASCII) if field else None
    return day[0] if day else UNDATED


def read_lines(path: Path, problems: list[str]) -> Iterator[tuple[str, Record]]:
    return parse_lines(path, lines_of(path), problems)


def parse_lines(
    path: Path, lines: Iterable[str], problems: list[str]
) -> Iterator[tuple[str, Record]]:
    """Each object with its place. Both sides of a git conflict are read."""
    for position, line in enumerate(lines, 1):
        place = f"{path}, line {position}"
        if (record := parse_record(line)) is not None:
            if record.get("kind") == "format":
                _check_version(place, record.get("version"))
            yield place, record
        elif has_content(line):
            problems.append(f"{place} was skipped: it is not a JSON object")


def has_content(line: str) -> bool:
    return bool(line.strip()) and not re.fullmatch(_CONFLICT_MARKER, line.strip())


def text_in(record: Record, key: str) -> str:
    if not isinstance(value := record.get(key), str) or "\0" in value:
        raise ValueError(f'its "{key}" is not text')
    return value


def _check_version(place: str, version: object) -> None:
    if number(version, 0, math.inf, 0) != VERSION:
        raise BadUsage(
            f"{place}: the format is {version}, and this version reads format {VERSION}; "
            "upgrade total-recall. Nothing was changed"
        )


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
