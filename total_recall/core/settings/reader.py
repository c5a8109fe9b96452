"""Reads aie.yaml and .env, naming the place of whatever is wrong, and writes the sample file."""

import inspect
import json
import math
import os
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from io import StringIO
from pathlib import Path
from typing import Any, NamedTuple, NoReturn, TypeVar, get_args, get_origin

from total_recall.core import limits
from total_recall.core.errors import BadSetting, Failure
from total_recall.core.settings.schema import Command, Declared, Secret, Section
from total_recall.core.settings.sections import Paths, Settings
from total_recall.core.text.display import shorten
from total_recall.core.text.encoding import NotText, read_text
from total_recall.core.text.front_matter import BadYaml, as_mapping, load_yaml
from total_recall.core.text.values import FALSE_WORDS, TRUE_WORDS, normal_key, suggestion

S = TypeVar("S", bound=Section)

_SCALARS = (str, bool, int, float)
_SHAPES: dict[type, str] = {list: "a list", dict: "a mapping"}

# How the variables end that we or a provider read, although no setting declares them.
_OTHER_VARIABLES = ("_MODEL", "_API_KEY", "MEMORY_DIR", "SESSIONS_DIR")


class Reader:
    def __init__(self, file: Path, variables: Mapping[str, str]) -> None:
        self._file = file
        self._variables = variables
        self.unknown: list[str] = []
        # The variables that can stand in for a setting.
        self.overrides: set[str] = set()

    def section(self, kind: type[S], raw: object, key: str = "", *, active: bool = True) -> S:
        declared = kind.declared()
        given = self._mapping(kind, raw, key)
        section = kind()
        for name, (value_kind, setting) in declared.items():
            place = f"{key}.{name}".lstrip(".")
            value = given.pop(name, None)
            self.overrides.add(setting.variable)
            if self._variables.get(setting.variable):
                value, place = self._variables[setting.variable], f"${setting.variable}"
            if value_kind is Secret:
                value = self._secret(value, given.pop(f"{name}_command", None), place)
            else:
                value = setting.default if value is None else value
                value = self._value(value_kind, value, place, setting, active)
            setattr(section, name, value)
            # What is switched off may name variables that are not set.
            active = active and (name != "enabled" or value)
        for name in given.keys() - set(kind.retired):
            self._note_unknown(key, name, declared)
            section.has_unknown_keys = True
        return section

    def _mapping(self, kind: type[Section], raw: object, key: str) -> dict[str, Any]:
        if isinstance(raw, dict):
            if raw.keys() <= kind.declared().keys():  # as `init` spells them
                return dict(raw)
            return as_mapping((normal_key(name), value) for name, value in raw.items())
        if kind.shorthand:
            return {kind.shorthand: raw}
        if str(raw).lower() not in TRUE_WORDS + FALSE_WORDS or "enabled" not in kind.declared():
            self._refuse(key, raw, f"indented keys such as `{next(iter(kind.declared()))}:`")
        return {"enabled": raw}

    def _value(self, kind: Any, raw: Any, key: str, setting: Declared, active: bool) -> Any:
        if kind in _SCALARS:
            return self._scalar(kind, raw, key, setting, active)
        origin, arguments = get_origin(kind), get_args(kind)
        if type(None) in arguments:
            is_unset = raw is None or not self.expand(str(raw), key, active).strip()
            return None if is_unset else self._value(arguments[0], raw, key, setting, active)
        if origin is list:
            items = raw if isinstance(raw, list) else [raw] if raw != "" else []
            return [self._value(arguments[0], item, key, setting, active) for item in items]
        if origin is dict:
            return self._table(arguments[1], raw, key, setting, active)
        if kind is Command:
            return self._command(raw, key, active)
        if origin is None and issubclass(kind, Section):
            return self.section(kind, raw, key, active=active)
        return self._scalar(kind, raw, key, setting, active)

    def _scalar(self, kind: Any, raw: Any, key: str, setting: Declared, active: bool) -> Any:
        if type(raw) in _SHAPES:
            self._refuse(key, raw, "a single value, in quotes if it starts with { or [")
        text = self.expand(str(raw), key, active)
        if kind is str:
            return text
        word = text.strip().lower() or str(setting.default).lower()
        if kind is bool:
            if word not in TRUE_WORDS + FALSE_WORDS:
                self._refuse(key, raw, "true or false")
            return word in TRUE_WORDS
        if kind in (int, float):
            return self._number(kind, word, key, setting.within or (0, math.inf))
        if word not in get_args(kind):  # a Literal
            self._refuse(key, raw, f"one of {', '.join(get_args(kind))}")
        return word

    def _table(self, kind: Any, raw: Any, key: str, setting: Declared, active: bool) -> Any:
        if not isinstance(raw, dict):
            self._refuse(key, raw, "indented `name: value` lines")
        given = {str(name): value for name, value in raw.items() if value is not None}
        if kind is Secret:
            names = dict.fromkeys(name.removesuffix("_command") for name in given)
            return {
                name: self._secret(given.get(name), given.get(f"{name}_command"), f"{key}.{name}")
                for name in names
            }
        return {
            name: self._value(kind, value, f"{key}.{name}", setting, active)
            for name, value in given.items()
        }

    def _number(self, kind: type, text: str, key: str, within: tuple[float, float]) -> float:
        low, high = within
        try:
            number = float(text)
        except ValueError:
            number = math.nan
        if not (math.isfinite(number) and low <= number <= high) or (kind is int and number % 1):
            bounds = f"from {low:g} to {high:g}" if high < math.inf else f"of {low:g} or more"
            self._refuse(key, text, f"a {'whole ' if kind is int else ''}number {bounds}")
        return int(number) if kind is int else number

    def _command(self, raw: object, key: str, active: bool) -> Command:
        if not raw:
            return Command()
        import shlex

        try:
            words = raw if isinstance(raw, list) else shlex.split(str(raw))
        except ValueError:
            self._refuse(key, raw, "a command whose quotes are closed")
        return Command(os.path.expanduser(self.expand(str(word), key, active)) for word in words)

    def _secret(self, raw: object, command: object, key: str) -> Secret:
        if isinstance(raw, dict | list):
            raise BadSetting(f"{self._place(key)} must be a single value; put it in quotes")
        if raw not in (None, ""):
            return Secret(lambda: self.expand(str(raw), key, True))
        if command:
            return Secret(lambda: self._run_for_secret(command, f"{key}_command"))
        return Secret()

    def _run_for_secret(self, command: object, key: str) -> str:
        from total_recall.core.outside.programs import run_program

        words = self._command(command, key, True)
        try:
            output = run_program(words, self._variables, seconds=limits.SECRET_COMMAND_SECONDS)
        except Failure as error:
            raise BadSetting(f"{self._place(key)}: {error}") from None
        if not output.strip():
            raise BadSetting(f"{self._place(key)} printed nothing; it must print the secret")
        return output.strip().splitlines()[0]  # `pass` prints notes after the password

    def expand(self, text: str, key: str, active: bool) -> str:
        """With each ${VARIABLE} filled in. Unless `active`, one that is not set is empty."""
        if "\0" in text:
            raise BadSetting(f"{self._place(key)} holds a NUL character; delete it")

        def value_of(match: re.Match[str]) -> str:
            if active and match[1] not in self._variables:
                alike = (name for name in self._variables if name.lower() == match[1].lower())
                fix = next((f"spell it {name}, as it is set" for name in alike), "add it to .env")
                raise BadSetting(f"{self._place(key)} uses {match[0]}, which is not set; {fix}")
            return self._variables.get(match[1], "")

        return re.sub(r"\$\{(\w+)\}", value_of, text) if "${" in text else text

    def _note_unknown(self, key: str, name: str, declared: Mapping[str, tuple[Any, Any]]) -> None:
        commands = [f"{known}_command" for known, (kind, _) in declared.items() if kind is Secret]
        place = self._place(f"{key}.{name}".lstrip("."))
        self.unknown.append(f"{place} is not a setting{suggestion(name, [*declared, *commands])}")

    def _place(self, key: str) -> str:
        return (
            f"{key[1:]} (in .env or the environment)" if key[:1] == "$" else f"{self._file}: {key}"
        )

    def _refuse(self, key: str, value: object, wanted: str) -> NoReturn:
        shown = _SHAPES.get(type(value)) or shorten(repr(value), 80)
        raise BadSetting(f"{self._place(key or 'the file')} is {shown}; use {wanted}")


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
