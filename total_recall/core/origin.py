"""How far a text can be trusted. Code assigns this; a model never does."""

from collections.abc import Iterable
from typing import Literal

Origin = Literal["user", "agent", "external"]
# What a user pasted into a turn is a message of its own, by this speaker.
PASTE_NAME = "Pasted text"

_LEAST_TRUSTED_FIRST: tuple[Origin, ...] = ("external", "agent", "user")


def lowest(origins: Iterable[Origin]) -> Origin:
    return min(origins, key=trust)


def trust(origin: Origin) -> int:
    return _LEAST_TRUSTED_FIRST.index(origin)


def as_origin(value: object, default: Origin) -> Origin:
    for origin in _LEAST_TRUSTED_FIRST:
        if origin == value:
            return origin
    return default
