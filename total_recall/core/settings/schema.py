"""How settings are declared: classes whose annotations are the types that the file may hold."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, ClassVar, NamedTuple, cast


class Declared(NamedTuple):
    default: Any
    help: str
    variable: str
    within: tuple[float, float] | None


def setting(
    default: Any, help: str, *, variable: str = "", within: tuple[float, float] | None = None
) -> Any:
    """Declare a key. `variable` overrides it from .env or the environment.

    Numbers may not be negative, unless `within` allows it.
    """
    return Declared(default, help, variable, within)


class Section:
    """A mapping in aie.yaml. Its docstring is its comment in the sample file."""

    # Keys of the shell version that are accepted and have no effect.
    retired: ClassVar[tuple[str, ...]] = ()
    # The key that a plain value stands for, where one is written in place of the mapping.
    shorthand: ClassVar[str] = ""

    @classmethod
    @cache
    def declared(cls) -> Mapping[str, tuple[Any, Declared]]:
        """Each key with its type."""
        nested = Declared({}, "", "", None)
        return {
            key: (kind, cast(Declared, getattr(cls, key, nested)))
            for parent in reversed(cls.__mro__[: cls.__mro__.index(Section)])
            for key, kind in parent.__annotations__.items()
        }


class Secret:
    """A value, `${VARIABLE}` or `<key>_command`. It is fetched only when it is needed."""

    def __init__(self, fetch: Callable[[], str] | None = None) -> None:
        self._fetch = fetch
        self._value: str | None = None

    def __bool__(self) -> bool:
        return self._fetch is not None

    def __repr__(self) -> str:
        return "Secret(…)"

    def reveal(self) -> str:
        from total_recall.core.text.redact import hide_everywhere

        if self._value is None:
            self._value = self._fetch() if self._fetch else ""
            hide_everywhere(self._value)
        return self._value


class Command(tuple[str, ...]):
    """A program and its arguments, written as a list or as one string. No shell reads it."""
