"""Lasting memory for AI agents, in plain files.

Only the names in `__all__`, `__version__` and the module `extend` are public. Every other module is
private, and may change in any release.
"""

__all__ = ["Failure", "Memory", "Result"]

# Not from typing, which a hook would then have to load. Type checkers know the name.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from total_recall.core.errors import Failure
    from total_recall.core.version import __version__ as __version__
    from total_recall.interfaces.python import Memory, Result
else:
    _MODULES = {
        "Failure": "core.errors",
        "Memory": "interfaces.python",
        "Result": "interfaces.python",
        "__version__": "core.version",
    }

    def __getattr__(name):
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from importlib import import_module

        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)

    def __dir__():
        return list(_MODULES)
