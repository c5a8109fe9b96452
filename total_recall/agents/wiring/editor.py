"""Adds values to a settings file, and later takes them out with the containers made for them."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from total_recall.agents.wiring.document import Document, Keys
from total_recall.agents.wiring.json_text import JsonText
from total_recall.core.errors import Failure

Container = TypeVar("Container", dict[str, Any], list[Any])


@dataclass
class Trace:
    """What a file was like before we came. It never holds a value, which could be a key."""

    # How many of the last parts of its path we created: 1 for the file, more with its folders.
    created_parts: int = 1
    # The containers that were there but empty, each as it was written.
    blanks: dict[str, str] = field(default_factory=dict)
    # Settings that the host needs, and that we added.
    defaults: list[str] = field(default_factory=list)


class Editor:
    def __init__(self, path: Path, text: str, trace: Trace) -> None:
        self.trace = trace
        self.document = _open(path, text)

    def read(self, keys: Keys, kind: type[Container]) -> Container:
        """A missing container is empty."""
        value = self.document.get(keys)
        if value is None and keys:
            if keys[-1] not in self.read(keys[:-1], dict):
                return kind()
        elif value is None or isinstance(value, kind):
            return value or kind()
        wanted = "a list" if kind is list else "an object"
        raise Failure(f"{_dotted(keys)} is not {wanted}; correct it and run this command again")

    def add(self, keys: Keys, value: object) -> None:
        container = self.document.get(keys[:-1])
        if container is None and keys:
            name = keys[-1]
            self.add(keys[:-1], {name: value} if isinstance(name, str) else [value])
            return
        if keys and not container:
            self.trace.blanks[_dotted(keys[:-1])] = self.document.blank(keys[:-1])
        self.document.set(keys, value)

    def update(self, keys: Keys, value: object) -> None:
        if self.document.get(keys) != value:
            self.document.set(keys, value)

    def remove(self, keys: Keys) -> None:
        self.document.remove(keys)
        for length in reversed(range(len(keys))):
            around = keys[:length]
            if self.document.get(around) not in ({}, []) or not self.document.blank(around):
                return
            if (written := self.trace.blanks.get(_dotted(around))) is not None:
                self.document.restore_blank(around, written or self.document.blank(around))
                return
            self.document.remove(around)


def _open(path: Path, text: str) -> Document:
    if path.suffix != ".toml":
        return JsonText(text)
    from total_recall.agents.wiring.toml_text import TomlText

    return TomlText(text)


def _dotted(keys: Keys) -> str:
    return ".".join(map(str, keys))
