"""Names as people type them: in another case, with other separators, or misspelt."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from total_recall.core.errors import BadUsage

Choice = TypeVar("Choice", bound=str)


def normal_key(name: object) -> str:
    return str(name).strip().lower().replace("-", "_").replace(" ", "_")


def suggestion(word: str, known: Iterable[str]) -> str:
    """The end of an error message, or nothing if no known name is close."""
    from difflib import get_close_matches

    close = get_close_matches(word, list(known), n=1)
    return f"; did you mean {close[0]}?" if close else ""


def require_choice(name: str, value: object, choices: Sequence[Choice]) -> Choice:
    for choice in choices:
        if choice == value:
            return choice
    raise BadUsage(f"{name} is {value!r}; use one of {', '.join(choices)}")
