"""Lasting memory for AI agents, in plain files. Only `__all__` and `extend` are public."""

# Not from typing, which a hook would then have to load. Type checkers know the name.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from total_recall.api.memory import Memory, Result
    from total_recall.errors import Failure

__all__ = ["Failure", "Memory", "Result"]
__version__ = "0.1.0"

_HOMES = {"Failure": "errors", "Memory": "api.memory", "Result": "api.memory"}


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
