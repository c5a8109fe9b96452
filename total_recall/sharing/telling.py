"""What export, import and sync say of the records that they moved."""

from collections.abc import Mapping

from total_recall.core.text.display import counted

_SHOWN_PROBLEMS = 20
_NOUNS = {"insights": "rumination run", "forgotten": "forgotten id", "topic": "research topic"}


def describe(counts: Mapping[str, int]) -> str:
    parts = (counted(number, _NOUNS.get(kind, kind)) for kind, number in counts.items())
    return ", ".join(parts) or "nothing"


def first_of(problems: list[str]) -> list[str]:
    more = len(problems) - _SHOWN_PROBLEMS
    return [*problems[:_SHOWN_PROBLEMS], f"and {more:,} more"] if more > 0 else problems
