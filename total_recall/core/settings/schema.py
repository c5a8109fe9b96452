"""How settings are declared: classes whose annotations are the types that the file may hold.

A `Package` names a connector, a host or a channel from another Python package.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Any, ClassVar, NamedTuple, cast

from total_recall.core.errors import BadSetting, Failure, explain
from total_recall.core.text.values import suggestion

_FUNCTIONS = {"connectors": ("poll",), "hosts": ("roots", "find", "read"), "channels": ("send",)}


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
    has_unknown_keys = False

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


class Package(Section):
    enabled: bool = setting(True, "")
    options: dict[str, str] = setting({}, "")
    secrets: dict[str, Secret] = setting({}, "")

    def revealed(self) -> dict[str, str]:
        """What the package's functions get as `options`."""
        return self.options | {name: secret.reveal() for name, secret in self.secrets.items()}


def enabled_packages(packages: dict[str, Package]) -> list[str]:
    return [name for name, package in packages.items() if package.enabled]


def load_package(kind: str, name: str) -> Any:
    """What the entry point `name` of the group `total_recall.<kind>` stands for."""
    from importlib.metadata import entry_points  # takes longer than a whole idle stage

    group = f"total_recall.{kind}"
    with package_faults():  # one package's damaged metadata fails the whole listing
        offered = entry_points(group=group)
    found = {entry.value: entry for entry in offered if entry.name == name}
    if not found:
        hint = suggestion(name, offered.names) or "; install it where total-recall is installed"
        raise BadSetting(f"no Python package has the entry point {name} in {group}{hint}")
    if len(found) > 1:
        raise BadSetting(f"{' and '.join(sorted(found))} are both called {name}; uninstall one")
    ((place, entry),) = found.items()
    with package_faults():
        loaded = entry.load()
    for function in _FUNCTIONS[kind]:
        if not callable(getattr(loaded, function, None)):
            raise BadSetting(f"{place} has no function {function}; repair or upgrade its package")
    return loaded


@contextmanager
def package_faults() -> Iterator[None]:
    """Whatever other people's code raises becomes a failure that stops nothing else."""
    try:
        yield
    except Failure:
        raise
    except (Exception, SystemExit) as error:
        raise Failure(
            f"its package failed ({explain(error)}); repair it, or switch it off in the settings"
        ) from None


class ModelChoice(Section):
    shorthand = "name"

    name: str = setting("", "As litellm names it, or as the server at base_url does")
    base_url: str = setting("", "An OpenAI-compatible server for this model alone")
    api_key: Secret = setting("", "The key for this model alone")
    context_tokens: int = setting(0, "Overrides models.context_tokens")
    reply_tokens: int = setting(0, "Overrides models.reply_tokens")
    reasoning_effort: str = setting("", "Overrides models.reasoning_effort")
    input_usd_per_million: float = setting(0, "Its price, where litellm does not know it")
    output_usd_per_million: float = setting(0, "Its price, where litellm does not know it")
