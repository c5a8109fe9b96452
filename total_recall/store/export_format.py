"""The one format: JSONL whose first line gives the version, then a record a line."""

import json
import math
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from total_recall.core.errors import BadUsage
from total_recall.core.text.digest import digest
from total_recall.core.text.encoding import lines_of
from total_recall.core.text.values import number
from total_recall.core.workspace.records import Record, parse_record
from total_recall.store.kinds import DAY

VERSION = 1
HEADER = {"kind": "format", "name": "total-recall", "version": VERSION}
# The day of a record that has none.
UNDATED = "undated"

_DAY_FIELDS = {"message": "timestamp", "note": "place"}
_CONFLICT_MARKER = r"(?:<{7}|={7}|>{7}|\|{7})(?: .*)?"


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
