"""Markdown with YAML front matter: reading it, and changing keys while all else stays."""

import contextlib
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from total_recall.core import limits
from total_recall.core.text.plain_yaml import BadYaml, key_lines, load_yaml

_OPENING = r"\s*---[ \t]*\r?\n"
_CLOSING = r"(?m)^(?:-{3,}|\.\.\.)[ \t]*(?:\r?\n|\r?\Z)"
_KEY = r"(?m)^[ \t]*[\w-]+[ \t]*:"


class Document(NamedTuple):
    """The four parts of a file, which together are its text."""

    opening: str
    yaml: str
    closing: str
    body: str

    def values(self) -> dict[str, Any]:
        """Raises `BadYaml` with a line of the whole file."""
        try:
            found = load_yaml(self.yaml, max_kilobytes=limits.FRONT_MATTER_KILOBYTES) or {}
        except BadYaml as error:
            raise BadYaml(str(error), self._first_line + max(error.line - 1, 0)) from None
        if not isinstance(found, dict):
            raise BadYaml("write the front matter as lines of `key: value`", self._first_line)
        return {plain_key(key): value for key, value in found.items()}

    def line_of(self, key: str) -> int:
        lines = {plain_key(name): line for name, line in key_lines(self.yaml)}
        return self._first_line + lines.get(key, 0)

    @property
    def _first_line(self) -> int:
        return self.opening.count("\n") + 1


def split(text: str) -> Document:
    opening = re.match(_OPENING, text)
    if opening:
        rest = text[opening.end() :]
        closing = re.search(_CLOSING, rest)
        if closing and (re.search(_KEY, rest[: closing.start()]) or rest.lstrip()[0] in "-{"):
            return Document(opening[0], rest[: closing.start()], closing[0], rest[closing.end() :])
        if not closing and re.match(_KEY, rest.lstrip()):
            raise BadYaml("the front matter never ends; close it with a line of ---", 1)
    return Document("", "", "", text)  # at most a horizontal rule


def plain_key(key: str) -> str:
    return re.sub(r"[\s-]+", "_", key.strip().lower())


def render(values: Mapping[str, Any], body: str) -> str:
    return f"---\n{_dump(values)}---\n{body}"


def with_values(document: Document, changes: Mapping[str, Any]) -> Document:
    """Set top-level keys. Other keys, comments and the body stay as they were written."""
    wanted = document.values() | split(render(changes, "")).values()
    closing = document.closing if document.closing.endswith("\n") else "---\n"
    changed = Document(document.opening or "---\n", _spliced(document, changes), closing, "")
    with contextlib.suppress(BadYaml):
        if changed.values() == wanted:
            return changed._replace(body=document.body)
    # Braces, indentation or anchors tie its lines together, so it has to be written anew.
    return changed._replace(yaml=_dump(document.values() | dict(changes)), body=document.body)


def _spliced(document: Document, changes: Mapping[str, Any]) -> str:
    lines = document.yaml.splitlines(keepends=True)
    pending, end = dict(changes), len(lines)
    for written, start in reversed(key_lines(document.yaml)):
        key = plain_key(written)
        if key in changes:
            comments = [line for line in lines[start:end] if line[0] in "#\r\n"]
            lines[start:end] = [_dump({key: pending.pop(key)}) if key in pending else "", *comments]
        end = start
    return "".join(lines) + _dump(pending)


def _dump(values: Mapping[str, Any]) -> str:
    """A line a key, with lists in brackets, as SSSS shows them."""
    if not values:
        return ""
    import yaml

    class Dumper(yaml.SafeDumper):
        def ignore_aliases(self, data: Any) -> bool:
            return True

    def in_brackets(dumper: Dumper, items: Any) -> Any:
        return dumper.represent_sequence("tag:yaml.org,2002:seq", items, flow_style=True)

    def as_text(dumper: Dumper, text: str) -> Any:
        """Unless these are escaped, they are read back as line breaks."""
        style = '"' if re.search("[\x85\u2028\u2029]", text) else None
        return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)

    Dumper.add_representer(tuple, in_brackets)
    Dumper.add_representer(str, as_text)
    return yaml.dump(dict(values), Dumper=Dumper, sort_keys=False, allow_unicode=True, width=2**20)
