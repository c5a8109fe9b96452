"""Edits an agent's settings in place, so that comments, order and layout survive.

What was added can be taken out again, with the containers that were made for it.
"""

import contextlib
import copy
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from total_recall.core.errors import Failure, unreadable

# The way to a value: names in objects, and positions in lists.
Keys = Sequence[str | int]

_COMMENT = r"//[^\r\n]*|/\*.*?\*/"
_STRING = r""""[^"\\]*(?:\\.[^"\\]*)*"|'[^'\\]*(?:\\.[^'\\]*)*'"""
_TOKEN = rf"""(?s){_COMMENT}|{_STRING}|[][{{}}:,]|[^][{{}}:,\s"'/]+|\S"""
_OPENING, _CLOSING = ("{", "["), ("}", "]")

Container = TypeVar("Container", dict[str, Any], list[Any])


class _Item(NamedTuple):
    """A member of an object, an item of a list, or the whole document."""

    key: str | int
    start: int
    value_start: int
    end: int
    comma: int | None = None


class JsonText:
    """Removing what was added gives back the same text."""

    def __init__(self, text: str) -> None:
        self.text = text
        if any(self._tokens(0)) and not isinstance(_parse(text), dict):
            raise Failure("not a JSON object; correct it and run this command again")

    def get(self, keys: Keys) -> Any:
        """The value, or None if there is none."""
        item = self._find(keys)
        return item and _parse(self.text[item.value_start : item.end])

    def set(self, keys: Keys, value: object) -> None:
        """Its container must exist. The position after a list's last item appends."""
        if item := self._find(keys):
            is_spread = "\n" in self.text[item.value_start : item.end]
            indent = self._indent_at(item.start) if is_spread else None
            self._splice(item.value_start, item.end, self._render(value, indent))
        elif keys:
            self._insert(self._require(keys[:-1]), keys[-1], value)
        else:
            root = self._render(value, "")
            self.text += f"\n{root}" if self.text[-1:] not in ("", "\n") else f"{root}\n"

    def remove(self, keys: Keys) -> None:
        item = self._require(keys)
        if not keys:
            before, after = self.text[: item.start], self.text[item.end :]
            self.text = before + after.removeprefix("\n") if after else before.removesuffix("\n")
            return
        siblings = self._items(self._require(keys[:-1]))
        if item.comma is not None:
            self._splice(item.comma, item.comma + 1, "")
        self._cut(item, is_first=item == siblings[0])
        if item.comma is None and len(siblings) > 1 and (comma := siblings[-2].comma):
            self._splice(comma, comma + 1, "")

    def blank(self, keys: Keys) -> str:
        """How a container is written, if it holds neither a value nor a comment."""
        item = self._require(keys)
        written = self.text[item.value_start : item.end]
        return "" if written[1:-1].strip() else written

    def restore_blank(self, keys: Keys, written: str) -> None:
        item = self._require(keys)
        self._splice(item.value_start, item.end, written)

    def _insert(self, container: _Item, key: str | int, value: object) -> None:
        """After the last item, and after any comment that follows it."""
        last = next(reversed(self._items(container)), None)
        inside = self.text[container.value_start + 1 : container.end - 1]
        outer = self._indent_at(container.start)
        is_inline = bool(inside) and "\n" not in inside[len(inside.rstrip()) :]
        is_inline |= not inside and "\n" not in self.text.strip() and container.key != ""
        indent = self._indent_at(last.start) if last else outer + self._step()
        name = f"{json.dumps(key)}: " if isinstance(key, str) else ""
        new = name + self._render(value, None if is_inline else indent)
        if is_inline:
            new = f" {new}" if inside.strip() else new
        else:
            new = f"\n{indent}{new}" if inside else f"\n{indent}{new}\n{outer}"
        place = container.value_start + 1 + len(inside.rstrip())
        self._splice(place, place, f"{new}," if last and last.comma else new)
        if last and not last.comma:
            self._splice(last.end, last.end, ",")

    def _cut(self, item: _Item, *, is_first: bool) -> None:
        """With the space before it, unless what follows on its line needs that."""
        start, end = len(self.text[: item.start].rstrip()), item.end
        rest = self.text[end:].partition("\n")[0]
        opens_line = "\n" in self.text[start : item.start]
        if rest.strip() and (opens_line or (is_first and item.comma)):
            start, end = item.start, end + len(rest) - len(rest.lstrip())
        self._splice(start, end, "")

    def _find(self, keys: Keys) -> _Item | None:
        first = next(self._tokens(0), None)
        item = self._item("", first.start(), first.start()) if first else None
        for key in keys:
            # Of two members with one name, the last counts.
            item = {each.key: each for each in self._items(item)}.get(key) if item else None
        return item

    def _require(self, keys: Keys) -> _Item:
        if (item := self._find(keys)) is None:
            raise KeyError(keys)
        return item

    def _items(self, container: _Item) -> list[_Item]:
        bracket, place = self.text[container.value_start], container.value_start + 1
        items: list[_Item] = []
        while bracket in _OPENING:
            tokens = self._tokens(place)
            first = value = next(tokens)
            if first[0] in _CLOSING:
                break
            key: str | int = len(items)
            if bracket == "{":
                key, _colon, value = _name(first[0]), next(tokens), next(tokens)
            items.append(self._item(key, first.start(), value.start()))
            place = items[-1].comma + 1 if items[-1].comma else items[-1].end
        return items

    def _item(self, key: str | int, start: int, value_start: int) -> _Item:
        end = self._end_of(value_start)
        after = next(self._tokens(end), None)
        comma = after.start() if after and after[0] == "," else None
        return _Item(key, start, value_start, end, comma)

    def _end_of(self, value_start: int) -> int:
        if self.text[value_start] in _OPENING:
            with contextlib.suppress(ValueError):  # plain JSON is skipped far more quickly
                return json.JSONDecoder().raw_decode(self.text, value_start)[1]
        depth = 0
        for token in self._tokens(value_start):
            depth += (token[0] in _OPENING) - (token[0] in _CLOSING)
            if not depth:
                break
        return token.end()

    def _tokens(self, start: int) -> Iterator[re.Match[str]]:
        """Without the comments."""
        found = re.compile(_TOKEN).finditer(self.text, start)
        return (token for token in found if token[0][:2] not in ("//", "/*"))

    def _render(self, value: object, indent: str | None) -> str:
        """On one line, if there is no indent."""
        step = None if indent is None else self._step()
        return json.dumps(value, ensure_ascii=False, indent=step).replace("\n", f"\n{indent}")

    def _step(self) -> str:
        found = re.search(r"(?m)^([ \t]+)[^\s*]", self.text)
        return found[1] if found else "  "

    def _indent_at(self, place: int) -> str:
        line = self.text[self.text.rfind("\n", 0, place) + 1 : place]
        return line[: len(line) - len(line.lstrip())]

    def _splice(self, start: int, end: int, new: str) -> None:
        self.text = self.text[:start] + new + self.text[end:]


def _name(token: str) -> str:
    return str(_parse(token)) if token[0] in "\"'" else token


def _parse(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return copy.deepcopy(_parse_json5(text))


@lru_cache(maxsize=16)
def _parse_json5(text: str) -> Any:
    """Hundreds of times slower, and one command reads a file several times."""
    import json5

    try:
        return json5.loads(text)
    except (ValueError, RecursionError) as error:
        line = re.match(r"<string>:(\d+)", str(error))
        raise unreadable("JSON", line and line[1]) from None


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
        if path.suffix == ".toml":
            from total_recall.agents.toml_text import TomlText

            self.document: JsonText | TomlText = TomlText(text)
        else:
            self.document = JsonText(text)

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


def _dotted(keys: Keys) -> str:
    return ".".join(map(str, keys))
