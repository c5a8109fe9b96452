"""Values as a model, a script or a person wrote them."""

import math
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any, TypeVar

T = TypeVar("T")

TRUE_WORDS = ("true", "yes", "on", "y", "1")
FALSE_WORDS = ("false", "no", "off", "n", "0")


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
