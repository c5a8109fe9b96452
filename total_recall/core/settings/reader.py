"""Turns parsed YAML into sections, naming the place of whatever is wrong."""

import math
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NoReturn, TypeVar, get_args, get_origin

from total_recall.core import limits
from total_recall.core.errors import BadSetting, Failure
from total_recall.core.settings.schema import Command, Declared, Secret, Section
from total_recall.core.text.display import shorten
from total_recall.core.text.plain_yaml import as_mapping
from total_recall.core.text.spelling import normal_key, suggestion
from total_recall.core.text.values import FALSE_WORDS, TRUE_WORDS

S = TypeVar("S", bound=Section)

_SCALARS = (str, bool, int, float)
_SHAPES: dict[type, str] = {list: "a list", dict: "a mapping"}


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
