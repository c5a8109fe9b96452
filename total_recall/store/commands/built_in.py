"""The commands that come with Total Recall. They are known by their files' names."""

import functools
import importlib
import os
from collections.abc import Mapping

_PACKAGES = ("total_recall.scripts", "total_recall.interfaces.cli.commands")


@functools.cache
def built_in_modules() -> Mapping[str, str]:
    modules = {}
    for package in _PACKAGES:
        for file in os.listdir(importlib.import_module(package).__path__[0]):
            name, ending = os.path.splitext(file)
            if ending == ".py" and not name.startswith(("_", ".")):
                modules[name.rstrip("_").replace("_", "-")] = f"{package}.{name}"
    return modules
