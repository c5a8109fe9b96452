"""Writes config/aie.yaml from the schema, so that the two cannot drift apart."""

import inspect
import json
from collections.abc import Iterator

from total_recall.core.settings.root import Settings
from total_recall.core.settings.schema import Section


def render_sample() -> str:
    return "\n".join([*_comment(Settings, ""), *_keys(Settings, "")]) + "\n"


def _comment(section: type[Section], indent: str) -> list[str]:
    lines = inspect.cleandoc(section.__doc__ or "").splitlines()
    return [f"{indent}# {line}".rstrip() for line in lines]


def _keys(section: type[Section], indent: str) -> Iterator[str]:
    for key, (kind, setting) in section.declared().items():
        if isinstance(kind, type) and issubclass(kind, Section):
            if not indent:
                yield ""
            yield from _comment(kind, indent)
            yield f"{indent}{key}:"
            yield from _keys(kind, indent + "  ")
        else:
            variable = setting.variable and f"(or {setting.variable})"
            remark = f"{setting.help} {variable}".strip()
            yield f"{indent}{key}: {json.dumps(setting.default)}" + (remark and f"  # {remark}")
