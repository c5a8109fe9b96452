"""Lasting memory for AI agents, in plain files.

Only the names in `__all__`, `__version__` and the module `extend` are public. Every other module is
private, and may change in any release.
"""

__all__ = ["Failure", "Memory", "Result"]
__version__ = "0.1.0"

# Not from typing, which a hook would then have to load. Type checkers know the name.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from total_recall.api.memory import Memory, Result
    from total_recall.errors import Failure
else:

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from importlib import import_module

        module = "errors" if name == "Failure" else "api.memory"
        return getattr(import_module(f"{__name__}.{module}"), name)

    def __dir__():
        return [*__all__, "__version__"]
