"""Connectors, hosts and channels from other Python packages, once the settings name them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from total_recall.core.errors import BadSetting, Failure, explain
from total_recall.core.settings.schema import Secret, Section, setting
from total_recall.core.text.spelling import suggestion

_FUNCTIONS = {"connectors": ("poll",), "hosts": ("roots", "find", "read"), "channels": ("send",)}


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
