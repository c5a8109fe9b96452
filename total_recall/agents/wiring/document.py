"""A settings file that is edited in place, whatever its syntax."""

from collections.abc import Sequence
from typing import Any, Protocol

from total_recall.core.errors import Failure

# The way to a value: names in objects, and positions in lists.
Keys = Sequence[str | int]


class Document(Protocol):
    text: str

    def get(self, keys: Keys) -> Any:
        """The value, or None if there is none."""

    def set(self, keys: Keys, value: object) -> None:
        """Its container must exist. The position after a list's last item appends."""

    def remove(self, keys: Keys) -> None: ...

    def blank(self, keys: Keys) -> str:
        """How a container is written, if it holds neither a value nor a comment."""

    def restore_blank(self, keys: Keys, written: str) -> None: ...


def unreadable(syntax: str, line: object) -> Failure:
    """A parser's own message could quote a key, so only the line is named."""
    place = f" near line {line}" if line else ""
    return Failure(f"not valid {syntax}{place}; correct it and run this command again")
