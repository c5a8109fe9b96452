"""Edits TOML, keeping its comments and layout."""

import contextlib
import functools
import tomllib
from collections.abc import Sequence
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from total_recall.core.errors import unreadable
from total_recall.core.text.values import at


class TomlText:
    """For tables, what `JsonText` is for JSON.

    A new table is appended as text and cut out as text where that means the same, because tomlkit
    leaves blank lines behind, and takes the comment above the next table along.
    """

    def __init__(self, text: str) -> None:
        self.text = text
        try:
            tomlkit.parse(text)
            tomllib.loads(text)
        except (TOMLKitError, ValueError) as error:
            raise unreadable("TOML", getattr(error, "line", None)) from None

    def get(self, keys: Sequence[str | int]) -> Any:
        return at(tomllib.loads(self.text), *map(str, keys))

    def set(self, keys: Sequence[str | int], value: object) -> None:
        if isinstance(value, dict) and self.get(keys) is None:
            table = _table(keys, value)
            spaced = f"\n{table}" if self.text.endswith("\n") else f"\n\n{table.rstrip()}"
            with contextlib.suppress(tomllib.TOMLDecodeError):  # an inline table takes no more
                tomllib.loads(added := self.text + (spaced if self.text else table))
                self.text = added
                return
        document, container = self._open(keys[:-1])
        container[keys[-1]] = value
        self.text = tomlkit.dumps(document)

    def remove(self, keys: Sequence[str | int]) -> None:
        document, container = self._open(keys[:-1])
        del container[keys[-1]]
        table, plain = _table(keys, self.get(keys)), tomlkit.dumps(document)
        for written in (f"\n{table}", table, f"\n\n{table.rstrip()}"):
            cut = self.text.replace(written, "", 1)
            with contextlib.suppress(tomllib.TOMLDecodeError):
                if tomllib.loads(cut) == tomllib.loads(plain):
                    self.text = cut
                    return
        self.text = plain

    def blank(self, keys: Sequence[str | int]) -> str:
        """Never: the tables around ours are implied, and go with it."""
        return ""

    def restore_blank(self, keys: Sequence[str | int], written: str) -> None:
        pass

    def _open(self, keys: Sequence[str | int]) -> tuple[tomlkit.TOMLDocument, Any]:
        document = tomlkit.parse(self.text)
        container: Any = document
        for key in keys:
            container = container[key]
        return document, container


def _table(keys: Sequence[str | int], value: Any) -> str:
    return tomlkit.dumps(functools.reduce(lambda inner, key: {key: inner}, reversed(keys), value))
