"""Finds, lists and verifies the installed plugins."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from total_recall.core.errors import BadUsage, Failure, explain
from total_recall.core.text.display import counted
from total_recall.core.text.values import suggestion
from total_recall.core.workspace.home import Report, Workspace
from total_recall.core.workspace.installed import Installed, read_installed
from total_recall.core.workspace.records import Record
from total_recall.extensions.plugins.nodes import stored_digest
from total_recall.extensions.plugins.target import target_of
from total_recall.store.commands.scopes import project_scope
from total_recall.store.vault.node import Node
from total_recall.store.vault.node_file import front_matter_of
from total_recall.store.vault.store import Vault

_NONE = "No plugin is installed. `total-recall plugin plan SOURCE` shows what one would do."
_KINDS = {"commands": "command", "connectors": "connector", "nodes": "node", "skills": "skill"}


def find_plugin(workspace: Workspace, name: str, project: Path | None) -> Installed:
    """Without a project it is the workspace's, or else the only one of that name."""
    found = _matching(workspace, name, project)
    if len(found) > 1 and found[0].folder:
        places = ", ".join(plugin.folder for plugin in found)
        raise BadUsage(f"{name} is in several projects ({places}); choose one with --project")
    return found[0]


def list_plugins(workspace: Workspace) -> Report:
    lines, data = [], []
    for plugin in _matching(workspace, None, None):
        offered = {kind: list(getattr(plugin, kind)) for kind in _KINDS}
        offered["skills"] = sorted({Path(path).parent.name for path in plugin.skills})
        counts = [counted(len(names), _KINDS[kind]) for kind, names in offered.items() if names]
        lines += [f"{_label(plugin)}: {', '.join(counts) or 'nothing'}", f"  from {plugin.source}"]
        data.append(summary(workspace, plugin) | offered | {"grants": plugin.grants})
    return Report("\n".join(lines) or _NONE, data)


def verify(workspace: Workspace, name: str | None, project: Path | None) -> Report:
    plugins = _matching(workspace, name, project)
    nodes = {node.id: node for node in Vault(workspace).contents().nodes} if plugins else {}
    lines, data, errors = [], [], []
    for plugin in plugins:
        faults = dict([*_file_faults(workspace, plugin), *_node_faults(workspace, plugin, nodes)])
        checked = f"{counted(len(plugin.files), 'file')} and {counted(len(plugin.nodes), 'node')}"
        lines.append(f"{_label(plugin)}: {checked}, {counted(len(faults), 'difference')}.")
        lines += [f"  {path}: {fault}" for path, fault in faults.items()]
        found = [{"path": path, "fault": fault} for path, fault in faults.items()]
        data.append(summary(workspace, plugin) | {"differences": found})
        if faults:
            errors.append(
                f"{plugin.name} is not as it was shipped; to restore a file, delete it and run "
                f"`total-recall plugin upgrade {plugin.name}{plugin.option}`"
            )
    nothing = f"No plugin is deployed into {project}." if project else _NONE
    return Report("\n".join(lines) or nothing, data, errors)


def _matching(workspace: Workspace, name: str | None, project: Path | None) -> list[Installed]:
    workspace.recover()  # the record is the last thing that an apply writes
    plugins = read_installed(workspace)
    if project:
        plugins = _deployed_at(plugins, project)
    if name is None:
        return plugins
    if found := [plugin for plugin in plugins if plugin.name == name.strip().lower()]:
        return found
    hint = suggestion(name, [p.name for p in plugins]) or "; see `total-recall plugin list`"
    raise BadUsage(f"no plugin {name} is installed{f' in {project}' if project else ''}{hint}")


def _deployed_at(plugins: list[Installed], project: Path) -> list[Installed]:
    """A subfolder stands for its project. A folder that is gone stands only for itself."""
    folders = [os.path.realpath(project)]
    if project.is_dir():
        folders.append(str(project_scope(project).top))
    for folder in folders:
        if found := [plugin for plugin in plugins if plugin.folder == folder]:
            return found
    if not project.is_dir():
        raise BadUsage(
            f"--project is {str(project)!r}, which is no folder; see `total-recall plugin list`"
        )
    return []


def _label(plugin: Installed) -> str:
    return f"{plugin.name} {plugin.version}" + (plugin.folder and f" in {plugin.folder}")


def summary(workspace: Workspace, plugin: Installed) -> Record:
    known = {key: getattr(plugin, key) for key in ("name", "version", "source")}
    return known | {"commit": plugin.commit or None, "target": str(plugin.top(workspace))}


def _file_faults(workspace: Workspace, plugin: Installed) -> Iterator[tuple[str, str]]:
    target = target_of(workspace, plugin)
    for path, shipped in plugin.files.items():
        try:
            present = target.digest(path, target.read(path))
        except (Failure, OSError) as error:
            yield path, explain(error)
        else:
            if present != shipped:
                yield path, "edited" if present else "missing"


def _node_faults(
    workspace: Workspace, plugin: Installed, nodes: Mapping[str, Node]
) -> Iterator[tuple[str, str]]:
    vault = Vault(workspace)
    for known in plugin.nodes.values():
        node = nodes.get(known["id"])
        path = node.path if node else vault.folder / known["file"]
        try:
            fault = _node_fault(node or vault.read(known["file"]), known)
        except Failure as error:
            reason = str(error).removeprefix(str(path)).lstrip(",: ")
            fault = f"not valid SSSS ({reason})" if path.exists() else "missing"
        if fault:
            yield workspace.paths.show(path), fault


def _node_fault(node: Node, known: Record) -> str:
    written = node.front_matter
    if missing := [key for key in front_matter_of(node) if key not in written and key[:2] != "x_"]:
        return f"not valid SSSS (it lacks {', '.join(missing)})"
    for key, wanted in (("type", "memory"), ("schema_version", "2")):
        if written[key] != wanted:
            return f"not valid SSSS (its {key} must be {wanted})"
    return "" if (node.id, stored_digest(node)) == (known["id"], known["stored"]) else "edited"
