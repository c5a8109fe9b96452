"""What export, import and sync say of the records that they moved."""

from collections import Counter
from collections.abc import Iterable, Mapping

from total_recall.text.display import counted
from total_recall.workspace.records import Record

_SHOWN_PROBLEMS = 20
_NOUNS = {"insights": "rumination run", "forgotten": "forgotten id", "topic": "research topic"}


def count(records: Iterable[Record]) -> dict[str, int]:
    return dict(Counter(record["kind"] for record in records))


def describe(counts: Mapping[str, int]) -> str:
    parts = (counted(number, _NOUNS.get(kind, kind)) for kind, number in counts.items())
    return ", ".join(parts) or "nothing"


def first_of(problems: list[str]) -> list[str]:
    more = len(problems) - _SHOWN_PROBLEMS
    return [*problems[:_SHOWN_PROBLEMS], f"and {more:,} more"] if more > 0 else problems
