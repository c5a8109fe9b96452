"""YAML as people type it, and Markdown's front matter, whose keys can change while all else stays.

Scalars stay as written, so a PIN keeps its leading zero.
"""

import contextlib
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import takewhile
from typing import Any, NamedTuple

from total_recall.core import limits

_OPENING = r"\s*---[ \t]*\r?\n"
_CLOSING = r"(?m)^(?:-{3,}|\.\.\.)[ \t]*(?:\r?\n|\r?\Z)"
_KEY = r"(?m)^[ \t]*[\w-]+[ \t]*:"


class BadYaml(ValueError):
    def __init__(self, problem: str, line: int = 0) -> None:
        """`line` counts from 1, and is 0 where the fault is in no one line."""
        super().__init__(problem)
        self.line = line


def load_yaml(text: str, *, max_kilobytes: int) -> Any:
    """Dicts, lists, strings and None."""
    if len(text) > max_kilobytes * 1000:
        size = f"{max_kilobytes // 1000} MB" if max_kilobytes >= 1000 else f"{max_kilobytes} KB"
        raise BadYaml(f"the YAML is over {size}, which is the limit")
    root = _compose(text)
    return root and _plain(root, budget=[limits.YAML_VALUES], depth=0)


def key_lines(text: str) -> list[tuple[str, int]]:
    """The top-level keys of a mapping, each with the index of its line."""
    root = _compose(text)
    pairs = root.value if root and root.id == "mapping" else ()
    return [(str(key.value), key.start_mark.line) for key, _ in pairs]


def as_mapping(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """A section or a list that is written twice, as happens after `>>`, counts as one."""
    pairs = list(pairs)
    if len(usual := dict(pairs)) == len(pairs):  # every command reads a hundred of these
        return usual
    values = defaultdict(list)
    for key, value in pairs:
        values[key].append(value)
    return {key: _as_one(written) for key, written in values.items()}


def _compose(text: str) -> Any:
    if not text.strip():
        return None
    import yaml

    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    if not text.isascii():  # bytes that were not UTF-8; a "?" in their place would be syntax
        text = re.sub(r"[\ud800-\udfff]", "\ufffd", text)
    try:
        # The C composer recurses without a limit, and would crash the process.
        if sum(map(text.count, ("[", "{", "- ", "? "))) > limits.YAML_DEPTH:
            _check_depth(yaml.parse(text, loader))
        return yaml.compose(text, loader)
    except yaml.MarkedYAMLError as error:
        if pasted := re.search(r"(?m)(?:^|:)\xa0", text):
            line = text.count("\n", 0, pasted.end()) + 1
            raise BadYaml("it has a no-break space; type an ordinary one", line) from None
        # An unclosed quote or bracket is noticed only later, perhaps at the very end.
        unclosed = any(word in (error.context or "") for word in ("quoted", "flow", "simple key"))
        mark = error.context_mark if unclosed else error.problem_mark
        raise BadYaml(
            f"not valid YAML ({error.problem}); "
            "indent with spaces, and quote values that hold a colon or start with a symbol",
            mark.line + 1 if mark else 1,
        ) from None
    except (yaml.YAMLError, RecursionError) as error:
        raise BadYaml(f"not valid YAML ({str(error).splitlines()[0]})") from None


def _check_depth(events: Any) -> None:
    import yaml

    depth = 0
    for event in events:
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if depth > limits.YAML_DEPTH:
            raise _too_deep(event)


def _too_deep(place: Any) -> BadYaml:
    return BadYaml(f"the YAML is nested over {limits.YAML_DEPTH} deep", place.start_mark.line + 1)


def _plain(node: Any, budget: list[int], depth: int) -> Any:
    budget[0] -= 1
    if budget[0] < 0:
        raise BadYaml(
            f"its aliases expand to too many values (the limit is {limits.YAML_VALUES:,})"
        )
    if depth > limits.YAML_DEPTH:
        raise _too_deep(node)
    if node.id == "sequence":
        return [_plain(item, budget, depth + 1) for item in node.value]
    if node.id == "scalar":
        return None if node.tag.endswith(":null") else node.value
    inherited: list[tuple[str, Any]] = []
    own: list[tuple[str, Any]] = []
    for key, value in node.value:
        item = _plain(value, budget, depth + 1)
        if key.value == "<<":
            parents = reversed(item) if isinstance(item, list) else [item]
            inherited += (pair for one in parents if isinstance(one, dict) for pair in one.items())
        else:
            name = key.value if key.id == "scalar" else str(_plain(key, budget, depth + 1))
            own.append((name, item))
    return as_mapping([*inherited, *own])


def _as_one(values: list[Any]) -> Any:
    """Sections and lists add up, and a key with nothing under it adds nothing."""
    given = [value for value in reversed(values) if value is not None]
    if not given or not isinstance(given[0], dict | list):
        return values[-1]
    parts = list(takewhile(lambda value: type(value) is type(given[0]), given))[::-1]
    if len(parts) == 1:
        return parts[0]
    if isinstance(given[0], dict):
        return as_mapping(pair for part in parts for pair in part.items())
    return list({repr(item): item for part in parts for item in part}.values())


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
