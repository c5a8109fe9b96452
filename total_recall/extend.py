"""What a Python package implements to add a connector, a host or a channel. This is public.

An entry point names a module, or any other object, with the functions of one of these protocols.
It deals only in plain values, and raises `Failure` with a message for the user.
"""

from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any, Protocol

from total_recall.core.errors import Failure

__all__ = ["Channel", "Connector", "Failure", "Host"]


class Connector(Protocol):
    """In the entry point group `total_recall.connectors`."""

    def poll(
        self, options: Mapping[str, str], state: dict[str, Any]
    ) -> Iterable[Mapping[str, Any]]:
        """Events, as a program would print them. Changes to `state` are saved with them as JSON."""


class Host(Protocol):
    """In the entry point group `total_recall.hosts`."""

    def roots(self, options: Mapping[str, str]) -> Iterable[str | PathLike[str]]:
        """The folders that hold an agent's transcripts."""

    def find(self, root: str) -> Iterable[str | PathLike[str]]:
        """The transcripts in one of those that exist."""

    def read(self, path: str) -> Iterable[Mapping[str, Any]]:
        """Every message of a transcript, with the fields of chat JSONL."""


class Channel(Protocol):
    """In the entry point group `total_recall.channels`."""

    def send(self, options: Mapping[str, str], text: str, id: str) -> None:
        """Deliver an alert, or raise. A retry has the same `id`."""
