"""A tool's arguments as the plain JSON Schema that every host accepts."""

from functools import cache
from typing import Any

from total_recall.interfaces.mcp.tools.arguments import Arguments

# They cost tokens in every request, and an error says the same when it matters.
_UNSAID = ("$defs", "title", "default", "maxLength", "minLength", "maxItems")


@cache
def schema_of(arguments: type[Arguments]) -> dict[str, Any]:
    schema = arguments.model_json_schema()
    return _plain(schema, schema.get("$defs", {}))


def _plain(schema: dict[str, Any], definitions: dict[str, Any]) -> dict[str, Any]:
    """Some hosts take neither a reference nor a choice between a type and null."""
    whole = definitions.get(schema.get("$ref", "").rpartition("/")[2], {}) | schema
    whole |= whole.pop("anyOf", [{}])[0]
    plain = {key: value for key, value in whole.items() if key not in ("$ref", *_UNSAID)}
    if "items" in plain:
        plain["items"] = _plain(plain["items"], definitions)
    if "properties" in plain:
        named = plain["properties"].items()
        plain["properties"] = {name: _plain(part, definitions) for name, part in named}
    return plain
