"""The commands that come with Total Recall. They are known by their files' names."""

import importlib
import os

_PACKAGES = ("total_recall.scripts", "total_recall.cli.commands")


def built_in_modules() -> dict[str, str]:
    return {
        file.removesuffix(".py")
        .strip("_")
        .replace("_", "-"): f"{package}.{file.removesuffix('.py')}"
        for package in _PACKAGES
        for file in os.listdir(importlib.import_module(package).__path__[0])
        if file.endswith(".py") and not file.startswith(("_", "."))
    }
