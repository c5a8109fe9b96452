"""Reads aie.yaml and .env."""

import os
from pathlib import Path
from typing import Any, NamedTuple

from total_recall.errors import BadSetting
from total_recall.settings.reader import Reader, normal_key
from total_recall.settings.root import Settings
from total_recall.text.encoding import read_text

_MAX_CHARACTERS = 1_000_000


class Loaded(NamedTuple):
    settings: Settings
    file: Path
    # What .env itself holds. A provider's key turns a model on only from there.
    dotenv: dict[str, str]
    warnings: list[str]


def load_settings(root: Path) -> Loaded:
    file = Path(os.environ.get("AIE_CONFIG_FILE") or root / "config" / "aie.yaml").expanduser()
    raw = _read_yaml(file)
    dotenv, warnings = _read_dotenv(_dotenv_path(root, raw))
    reader = Reader(file, {**os.environ, **dotenv})
    settings = reader.section(Settings, raw)
    return Loaded(settings, file, dotenv, warnings + sorted(reader.unknown))


def _dotenv_path(root: Path, raw: Any) -> Path:
    """Found before the other settings are read, because they may use its variables."""
    paths = _lookup(raw, "paths")
    base = root / _expand(os.environ.get("AIE_WORKSPACE") or _lookup(paths, "workspace") or ".")
    return base / _expand(_lookup(paths, "env_file") or ".env").replace("{workspace}", str(base))


def _lookup(raw: object, key: str) -> Any:
    items = raw.items() if isinstance(raw, dict) else ()
    return next((value for name, value in items if normal_key(name) == key), None)


def _expand(path: object) -> str:
    return os.path.expanduser(os.path.expandvars(str(path)))


def _read_yaml(file: Path) -> Any:
    text = read_text(file)
    if not text.strip():
        return {}
    if len(text) > _MAX_CHARACTERS:
        raise BadSetting(f"{file} is over 1 MB, too large to be settings")
    import yaml

    try:
        node = yaml.compose(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        return (node and _plain(node, budget=[_MAX_CHARACTERS // 10])) or {}
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise BadSetting(
            f"{file}, line {line}: not valid YAML ({error.problem}); "
            "indent with spaces, and quote values that hold a colon or start with a symbol"
        ) from None
    except (yaml.YAMLError, RecursionError) as error:
        raise BadSetting(f"{file}: not valid YAML ({str(error).splitlines()[0]})") from None


def _plain(node: Any, budget: list[int]) -> Any:
    """Scalars stay as written, since the schema knows their types: a PIN keeps its leading zero."""
    budget[0] -= 1
    if budget[0] < 0:
        raise RecursionError("its aliases expand to too many values")
    if node.id == "sequence":
        return [_plain(item, budget) for item in node.value]
    if node.id == "scalar":
        return None if node.tag.endswith(":null") else node.value
    mapping: dict[str, Any] = {}
    for key, value in sorted(node.value, key=lambda pair: pair[0].value != "<<"):
        item = _plain(value, budget)
        mapping = _overlay(mapping, item if key.value == "<<" else {str(key.value): item})
    return mapping


def _overlay(lower: Any, upper: Any) -> Any:
    """A section that is written twice, as happens after `>>`, counts as one."""
    if not (isinstance(lower, dict) and isinstance(upper, dict)):
        return upper
    return lower | {key: _overlay(lower.get(key), value) for key, value in upper.items()}


def _read_dotenv(path: Path) -> tuple[dict[str, str], list[str]]:
    text = read_text(path)
    if all(line.lstrip()[:1] in ("", "#") for line in text.splitlines()):
        return {}, []
    from io import StringIO

    from dotenv.main import resolve_variables
    from dotenv.parser import parse_stream

    bindings = list(parse_stream(StringIO(text)))
    values = resolve_variables([(b.key, b.value) for b in bindings if b.key], override=True)
    warnings = [
        f"{path}, line {binding.original.line}: skipped; write it as NAME=value"
        for binding in bindings
        if binding.error or (binding.key and binding.value is None)
    ]
    return {name: value for name, value in values.items() if value is not None}, warnings
