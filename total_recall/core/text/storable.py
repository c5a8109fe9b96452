"""The one way in for text: whatever is stored, logged or sent to a model comes through here."""

from collections.abc import Mapping
from typing import Any

from total_recall.core import limits
from total_recall.core.text.private import without_closed_spans, without_private
from total_recall.core.text.redact import redact, redact_json


def storable(text: str) -> str:
    """Remove private spans and secrets."""
    return redact(without_private(text).public)


def storable_lines(text: str) -> str:
    """The same for a file of notes, with each line in its place."""
    return redact(without_closed_spans(text), keep_lines=True)


def storable_values(values: Mapping[str, Any]) -> dict[str, Any]:
    """The same for each text in parsed JSON or YAML."""
    return dict(redact_json(_public(dict(values), limits.JSON_DEPTH)))


def _public(value: Any, depth: int) -> Any:
    if isinstance(value, str):
        return without_private(value).public
    if depth and isinstance(value, dict):
        return {_public(key, 0): _public(item, depth - 1) for key, item in value.items()}
    if depth and isinstance(value, list | tuple):
        return [_public(item, depth - 1) for item in value]
    return value
