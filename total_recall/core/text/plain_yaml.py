"""YAML as people type it. Scalars stay as written, so a PIN keeps its leading zero."""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import takewhile
from typing import Any

from total_recall.core import limits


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
