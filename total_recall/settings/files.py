"""Reads aie.yaml and .env."""

import os
from pathlib import Path
from typing import Any, NamedTuple

from total_recall.errors import BadSetting
from total_recall.settings.reader import Reader
from total_recall.settings.root import Settings
from total_recall.text.encoding import read_text
from total_recall.text.plain_yaml import BadYaml, load_yaml
from total_recall.text.spelling import normal_key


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
    try:
        return load_yaml(read_text(file), max_kilobytes=1000) or {}
    except BadYaml as error:
        place = f"{file}, line {error.line}" if error.line else file
        raise BadSetting(f"{place}: {error}") from None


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
