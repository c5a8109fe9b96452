"""Variables for libraries that look nowhere but in the process's environment."""

import os
import threading
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

_lock = threading.Lock()
# Calls on several threads overlap, so the last to leave puts back what the first found.
_borrowers: Counter[str] = Counter()
_originals: dict[str, str | None] = {}


@contextmanager
def lend_variables(variables: Mapping[str, str]) -> Iterator[None]:
    """Set them for one call. The process may be a program that uses the Python API."""
    with _lock:
        _borrowers.update(variables.keys())
        for name in variables:
            _originals.setdefault(name, os.environ.get(name))
    try:
        os.environ.update(variables)
        yield
    finally:
        with _lock:
            _borrowers.subtract(variables.keys())
            for name in (name for name in variables if not _borrowers[name]):
                if (original := _originals.pop(name)) is None:
                    os.environ.pop(name, None)
                else:
                    os.environ[name] = original
