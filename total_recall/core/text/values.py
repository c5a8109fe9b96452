"""Values and names as a model, a script or a person wrote them, and lists cut into batches."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, TypeVar

from total_recall.core.errors import BadUsage

T = TypeVar("T")

TRUE_WORDS = ("true", "yes", "on", "y", "1")
FALSE_WORDS = ("false", "no", "off", "n", "0")

Choice = TypeVar("Choice", bound=str)


def at(value: Any, *keys: str) -> Any:
    """The value under a path of keys, or None."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def number(value: object, low: float, high: float, default: float) -> float:
    """Held within its range."""
    try:
        parsed = float(str(value))
    except ValueError:
        return default
    return min(max(parsed, low), high) if math.isfinite(parsed) else default


def strings(value: object) -> list[str]:
    """A list, which may have been written as a lone value or left out."""
    items = value if isinstance(value, list) else [value]
    return list(dict.fromkeys(str(item).strip() for item in items if isinstance(item, str | int)))


def flag(value: object) -> bool:
    return str(value).strip().lower() in TRUE_WORDS


def batches(items: Iterable[T], size: int) -> Iterator[list[T]]:
    rest = iter(items)
    while batch := list(islice(rest, size)):
        yield batch


def fitting(
    items: Iterable[T], size: Callable[[T], float], room: float, *, skips: bool = False
) -> list[T]:
    """The first items whose sizes fit the room. With `skips`, a smaller one may follow a miss."""
    kept = []
    for item in items:
        if (left := room - size(item)) >= 0:
            kept.append(item)
            room = left
        elif not skips:
            break
    return kept


def take_batch(waiting: list[T], size: Callable[[T], float], room: float) -> list[T]:
    """Take off the list what is `fitting`, and at least one item."""
    batch = fitting(waiting, size, room) or waiting[:1]
    del waiting[: len(batch)]
    return batch


def united(items: Iterable[str], *more: str) -> tuple[str, ...]:
    """Each once, in order."""
    return tuple(dict.fromkeys((*items, *more)))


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


def by_start(ids: Iterable[str], given: str, noun: str, listing: str) -> str:
    """The one id that starts so, with or without its letter. `listing` is the command to try."""
    start = given.strip().lower()
    found = [id for id in ids if id.lower().startswith(start) or id[2:].lower().startswith(start)]
    if len(found) != 1 or not start:
        problem = "is the start of several ids" if found[1:] and start else f"is no {noun}"
        raise BadUsage(f"{given!r} {problem}; see `total-recall {listing}`")
    return found[0]
