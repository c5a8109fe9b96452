"""The record of installed plugins. The sweep and `compile` read it, so it imports little."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, cast, get_origin

from total_recall.core.errors import Failure
from total_recall.core.text.display import digest
from total_recall.core.text.encoding import read_text
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record


class Installed(NamedTuple):
    """Paths start at `top`."""

    name: str
    version: str
    source: str
    commit: str
    # The folder and the id of the project that it is deployed into. Empty in the workspace.
    folder: str
    project: str
    grants: list[str]
    variables: list[str]
    commands: list[str]
    # Each with its `script`, `arguments` and `seconds`.
    connectors: dict[str, Record]
    skills: list[str]
    # The digest of each file as the plugin shipped it, by which an edit is known.
    files: dict[str, str]
    # The SHA-256 of each file that its programs run with, as the user approved it.
    pinned: dict[str, str]
    # By the plugin's own name for each: its `id`, `file` in the vault, `shipped` and `stored`.
    nodes: dict[str, Record]

    @property
    def option(self) -> str:
        """What picks it out on a command line, after its name."""
        return project_option(self.folder)

    def top(self, workspace: Workspace) -> Path:
        return Path(self.folder or os.path.realpath(workspace.paths.base))

    def sources(self) -> dict[str, Record]:
        """Its connectors, by the names that the sweep gives them."""
        place = self.folder and f"@{digest(self.folder, length=6)}"
        return {f"plugins.{name}{place}": each for name, each in self.connectors.items()}


def project_option(folder: str) -> str:
    import shlex

    return folder and f" --project {shlex.quote(folder)}"


def record_path(workspace: Workspace) -> Path:
    return Path(os.path.realpath(workspace.paths.base), "plugins", "installed.json")


def read_installed(workspace: Workspace) -> list[Installed]:
    path = record_path(workspace)
    try:
        plugins = [Installed(**each) for each in json.loads(read_text(path).strip() or "[]")]
        for plugin in plugins:
            _check_shape(plugin)
    except (ValueError, TypeError, RecursionError) as error:
        raise Failure(
            f"{path} is damaged ({error}); delete it, then plan and apply each plugin again"
        ) from None
    return plugins


def usable_plugins(workspace: Workspace) -> list[Installed]:
    """For stages, which go on without plugins if the record is damaged."""
    try:
        return read_installed(workspace)
    except Failure as error:
        workspace.warn(str(error))
        return []


def as_json(plugins: Sequence[Installed]) -> str:
    return json.dumps([plugin._asdict() for plugin in plugins], indent=1) + "\n"


def _check_shape(plugin: Installed) -> None:
    for key, kind in Installed.__annotations__.items():
        if not isinstance(getattr(plugin, key), cast(type, get_origin(kind) or kind)):
            raise TypeError(f"a wrong {key}")
    for records, keys in (
        (plugin.connectors, {"script", "arguments", "seconds"}),
        (plugin.nodes, {"id", "file", "shipped", "stored"}),
    ):
        if not all(keys.issubset(record) for record in records.values()):
            raise TypeError(f"a part of {plugin.name} lacks a field")
