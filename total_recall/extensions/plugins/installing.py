"""The plugin commands: plan, apply, upgrade, remove, list and verify."""

import os
import re
import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path

from total_recall.core.errors import BadUsage, Failure, explain
from total_recall.core.text.display import counted
from total_recall.core.text.values import suggestion
from total_recall.core.workspace import disk
from total_recall.core.workspace.home import Report, Workspace
from total_recall.core.workspace.installed import Installed, project_option, read_installed
from total_recall.core.workspace.records import Record
from total_recall.extensions.plugins.bundle import Bundle, read_bundle
from total_recall.extensions.plugins.proposal import Proposal
from total_recall.extensions.plugins.target import (
    STALE,
    NodeChange,
    find_target,
    stored_digest,
    target_of,
)
from total_recall.store.commands.catalogue import shadow_warnings
from total_recall.store.commands.scopes import project_scope
from total_recall.store.vault.node import Node
from total_recall.store.vault.node_file import front_matter_of
from total_recall.store.vault.store import Vault

_NONE = "No plugin is installed. `total-recall plugin plan SOURCE` shows what one would do."
_KINDS = {"commands": "command", "connectors": "connector", "nodes": "node", "skills": "skill"}

NO_SANDBOX = (
    "A plugin's code runs with your rights and is not sandboxed. It is handed only the variables\n"
    "of .env that are granted here, but nothing stops it from reading that file or doing more\n"
    "than it declared. Apply it only if you trust its source."
)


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


def as_text(workspace: Workspace, proposal: Proposal) -> str:
    sections = [
        list(_heading(proposal)),
        _titled(f"Files in {proposal.target.top}", list(_files(proposal))),
        _titled(f"Nodes in {workspace.paths.vault}", list(_nodes(proposal))),
        _titled("Also kept up to date", other_files(workspace, proposal)),
        _titled("It may", list(_grants(proposal))),
        NO_SANDBOX.split("\n") if proposal.new else [],
    ]
    return "\n\n".join("\n".join(map(visible, lines)) for lines in sections if lines)


def as_data(workspace: Workspace, proposal: Proposal) -> Record:
    plugin, old = proposal.new or proposal.old, proposal.old
    assert plugin
    grants = proposal.new.grants if proposal.new else []
    return {
        **summary(workspace, plugin),
        "files": [
            {"path": file.path, "action": file.action, "note": file.note} for file in proposal.files
        ],
        "nodes": [node._asdict() for node in proposal.nodes],
        "other_files": other_files(workspace, proposal),
        "conflicts": proposal.conflicts,
        "grants": grants,
        "new_grants": [grant for grant in grants if not old or grant not in old.grants],
    }


def other_files(workspace: Workspace, proposal: Proposal) -> list[str]:
    """The rest of what the plan writes: our own records, and nodes that a new one bears on."""
    listed = {proposal.target.top / file.path for file in proposal.files}
    listed |= {workspace.paths.vault / node.path for node in proposal.nodes}
    return [workspace.paths.show(path) for path in proposal.plan.changes if path not in listed]


def visible(line: str) -> str:
    """What would steer a terminal, or be read by an agent but not by the user, is spelt out."""
    return "".join(sign if sign.isprintable() else ascii(sign)[1:-1] for sign in line)


def kept_lines(proposal: Proposal) -> list[str]:
    files = [(file.path, file.note) for file in proposal.files if file.action == "keep"]
    nodes = [(f"the node {node.id}", node.note) for node in proposal.nodes if node.action == "keep"]
    return [visible(f"Kept {what}: {why}") for what, why in (*files, *nodes)]


def _titled(title: str, lines: list[str]) -> list[str]:
    return lines and [f"{title}:", *(f"  {line}" for line in lines)]


def _heading(proposal: Proposal) -> Iterator[str]:
    new, old, bundle = proposal.new, proposal.old, proposal.bundle
    if new and bundle:
        earlier = f"{old.version} -> " if old and old.version != new.version else ""
        description = bundle.manifest.description
        yield f"{new.name} {earlier}{new.version}" + (description and f": {description}")
        yield f"from {new.source}" + (new.commit and f", commit {new.commit[:12]}")


def _files(proposal: Proposal) -> Iterator[str]:
    for file in proposal.files:
        if file.action != "unchanged":
            yield f"{file.action:<8} {file.path}" + (file.note and f"  ({file.note})")
    if same := sum(file.action == "unchanged" for file in proposal.files):
        yield f"{counted(same, 'file')} unchanged"


def _nodes(proposal: Proposal) -> Iterator[str]:
    for node in proposal.nodes:
        if node.action != "unchanged":
            yield f"{node.action:<8} {node.path or node.id}{_remark(node)}"
            yield from (f"         > {line}" for line in node.text.split("\n") if line)
    if same := sum(node.action == "unchanged" for node in proposal.nodes):
        yield f"{counted(same, 'node')} unchanged"
    if any(node.text for node in proposal.nodes):
        yield "Applying approves these words, so they may reach your agents and their skills."


def _remark(node: NodeChange) -> str:
    notes = ["A RULE: it goes into your agents' instruction files" * node.is_rule, node.note]
    return f"  ({'; '.join(filter(None, notes))})" if any(notes) else ""


def _grants(proposal: Proposal) -> Iterator[str]:
    before = proposal.old.grants if proposal.old else None
    now = proposal.new.grants if proposal.new else []
    yield from (grant if before is None or grant in before else f"NEW: {grant}" for grant in now)
    yield from (f"no longer {grant}" for grant in before or () if grant not in now)


def install(workspace: Workspace, source: str, project: Path | None, hash: str | None) -> Report:
    """Without a hash, only the plan is shown."""
    hash = _checked(hash)
    workspace.dry_run |= hash is None  # not even a log, a lock or an index is written
    bundle, target = _bundle(workspace, source), find_target(workspace, project)
    name, where = bundle.manifest.name, project_option(target.folder)
    with workspace.lock("vault"):
        if any(p.name == name and p.folder == target.folder for p in read_installed(workspace)):
            raise Failure(
                f"{name} is installed already; see `total-recall plugin verify {name}{where}` "
                f"and `total-recall plugin upgrade {name}{where}`"
            )
        proposal = Proposal(workspace, target, None, bundle)
        if hash is None:
            return _show(workspace, proposal, f"apply {shlex.quote(bundle.address)}{where}")
        return _apply(workspace, proposal, hash, "install", "Installed")


def upgrade(
    workspace: Workspace, name: str, source: str | None, project: Path | None, hash: str | None
) -> Report:
    """Without a hash, only the plan is shown."""
    hash = _checked(hash)
    workspace.dry_run |= hash is None
    bundle = _bundle(workspace, source or find_plugin(workspace, name, project).source)
    with workspace.lock("vault"):
        old = find_plugin(workspace, name, project)
        if bundle.manifest.name != old.name:
            raise BadUsage(
                f"{bundle.address} holds {bundle.manifest.name}, not {old.name}; "
                "name another with --source"
            )
        if not old.top(workspace).is_dir():
            raise Failure(f"{old.folder} is gone; run `total-recall plugin remove {old.name}`")
        proposal = Proposal(workspace, target_of(workspace, old), old, bundle)
        if hash is not None:
            return _apply(workspace, proposal, hash, "upgrade to", "Upgraded to")
        given = f" --source {shlex.quote(bundle.address)}" if source else ""
        return _show(workspace, proposal, f"upgrade {old.name}{given}{old.option}")


def remove(workspace: Workspace, name: str, project: Path | None) -> Report:
    with workspace.lock("vault"):
        old = find_plugin(workspace, name, project)
        proposal = Proposal(workspace, target_of(workspace, old), old, None)
        return _apply(workspace, proposal, proposal.hash, "remove", "Removed")


def _checked(hash: str | None) -> str | None:
    if hash is None:
        return None
    found = re.fullmatch(r"(?:sha-?256:)?\s*([0-9a-f]{64})", hash.strip().lower())
    if not found:
        raise BadUsage("--hash takes all 64 digits of the SHA-256 that the plan printed")
    return found[1]


def _bundle(workspace: Workspace, source: str) -> Bundle:
    """Read before any lock is taken, because fetching may be slow."""
    bundle = read_bundle(source)
    for warning in bundle.warnings:
        workspace.warn(warning)
    return bundle


def _show(workspace: Workspace, proposal: Proposal, arguments: str) -> Report:
    for name in proposal.new.commands if proposal.new else ():
        for warning in shadow_warnings(workspace, proposal.target.scope, name):
            workspace.warn(warning)
    text = as_text(workspace, proposal)
    data = as_data(workspace, proposal) | {"hash": proposal.hash}
    if proposal.conflicts:
        return Report(text, data, _conflicts(proposal))
    ending = f"To apply it: total-recall plugin {arguments} --hash {proposal.hash}"
    return Report(f"{text}\n\nSHA-256 of this plan: {proposal.hash}\n{ending}", data)


def _apply(workspace: Workspace, proposal: Proposal, hash: str, verb: str, done: str) -> Report:
    if proposal.conflicts:
        raise Failure("\n".join(_conflicts(proposal)))
    if hash != proposal.hash:
        raise Failure(f"the plugin or its target is not what that hash stands for; {STALE}")
    workspace.commit(proposal.plan)
    for file in proposal.files:
        if file.action == "delete" and not workspace.dry_run:
            disk.remove_created_folders(proposal.target.top / file.path, len(Path(file.path).parts))
    data = as_data(workspace, proposal)
    opening = f"Would {verb}" if workspace.dry_run else done
    lines = [visible(f"{opening} {data['name']} {data['version']} in {data['target']}.")]
    lines.append("Instruction files and skills follow at the next `total-recall compile`.")
    return Report("\n".join([*lines, *kept_lines(proposal)]), data)


def _conflicts(proposal: Proposal) -> list[str]:
    return [*map(visible, proposal.conflicts), "nothing is changed while there are conflicts"]
