"""Reads aie.yaml and .env."""

import os
import re
from functools import lru_cache
from io import StringIO
from pathlib import Path
from typing import Any, NamedTuple

from total_recall.core import limits
from total_recall.core.errors import BadSetting
from total_recall.core.settings.reader import Reader
from total_recall.core.settings.root import Paths, Settings
from total_recall.core.text.encoding import NotText, read_text
from total_recall.core.text.plain_yaml import BadYaml, as_mapping, load_yaml
from total_recall.core.text.spelling import normal_key

# How the variables end that we or a provider read, although no setting declares them.
_OTHER_VARIABLES = ("_MODEL", "_API_KEY", "MEMORY_DIR", "SESSIONS_DIR")


class Loaded(NamedTuple):
    settings: Settings
    file: Path
    # What .env itself holds. A provider's key turns a model on only from there.
    dotenv: dict[str, str]
    warnings: list[str]


def load_settings(root: Path) -> Loaded:
    file = Path(os.path.expanduser(os.environ.get("AIE_CONFIG_FILE") or root / "config/aie.yaml"))
    try:
        raw = _read_yaml(file)
        dotenv_file = _dotenv_path(root, file, raw)
        dotenv, warnings = _read_dotenv(dotenv_file)
    except NotText as error:
        raise BadSetting(str(error)) from None
    reader = Reader(file, {**os.environ, **dotenv})
    settings = reader.section(Settings, raw)
    warnings += [
        f"{dotenv_file}: {name} has no effect; write it as {name.upper()}"
        for name in dotenv
        if name.upper() not in dotenv
        if name.upper() in reader.overrides or name.upper().endswith(_OTHER_VARIABLES)
    ]
    return Loaded(settings, file, dotenv, warnings + sorted(reader.unknown))


def _dotenv_path(root: Path, file: Path, raw: Any) -> Path:
    """Found before the other settings are read, because they may use its variables."""
    sections = raw.items() if isinstance(raw, dict) else ()
    written = as_mapping((normal_key(name), value) for name, value in sections).get("paths")
    paths = Reader(file, os.environ).section(Paths, written or {}, "paths", active=False)
    base = root / _expand(paths.workspace)
    return base / _expand(paths.env_file or ".env").replace("{workspace}", str(base))


def _expand(path: str) -> str:
    return os.path.expanduser(os.path.expandvars(path))


def _read_yaml(file: Path) -> Any:
    try:
        return _parse(read_text(file))
    except BadYaml as error:
        place = f"{file}, line {error.line}" if error.line else file
        raise BadSetting(f"{place}: {error}") from None


@lru_cache(maxsize=2)
def _parse(text: str) -> Any:
    """A command that writes reads the same text twice, and a server for each request."""
    return load_yaml(text, max_kilobytes=limits.SETTINGS_KILOBYTES) or {}


def _read_dotenv(path: Path) -> tuple[dict[str, str], list[str]]:
    """Its variables, and a warning for each line that sets none."""
    text = read_text(path)
    if all(line.lstrip()[:1] in ("", "#") for line in text.splitlines()):
        return {}, []
    _check_size(path, len(text))
    from dotenv.parser import parse_stream

    values: dict[str, str] = {}
    warnings, known, size = [], dict(os.environ), 0
    for name, value, (written, line), is_broken in parse_stream(StringIO(text)):
        if name and value is not None:
            parts = _filled_in(value, known)
            _check_size(path, size := size + sum(map(len, parts)))
            values[name] = known[name] = "".join(parts)
        elif name or is_broken:
            line += written.removesuffix(written.lstrip()).count("\n")  # the blank lines above it
            warnings.append(f"{path}, line {line}: skipped; write it as NAME=value")
    return values, warnings


def _filled_in(value: str, known: dict[str, str]) -> list[str]:
    """With ${NAME} and ${NAME:-default} replaced. In pieces, which may be too long to join."""
    first, *rest = re.split(r"\$\{([^{}:]*)(?::-([^{}]*))?\}", value)
    pieces = [first]
    for name, default, text in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        pieces += [known.get(name, default or ""), text]
    return pieces


def _check_size(path: Path, size: int) -> None:
    if size > limits.DOTENV_KILOBYTES * 1000:
        raise BadSetting(
            f"{path} is over the limit of {limits.DOTENV_KILOBYTES} KB, "
            "counting what its variables stand for; shorten it"
        )
