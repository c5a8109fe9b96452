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
from total_recall.extensions.plugins.proposal import (
    STALE,
    Proposal,
    file_digest,
    project_folder,
    read_file,
    stored_digest,
)
from total_recall.store.commands.catalogue import shadow_warnings
from total_recall.store.commands.scopes import Scope, machine_scope, project_scope
from total_recall.store.vault.node import Node
from total_recall.store.vault.node_file import front_matter_of
from total_recall.store.vault.store import Vault

_NONE = "No plugin is installed. `total-recall plugin plan SOURCE` shows what one would do."
_KINDS = {"commands": "command", "connectors": "connector", "nodes": "node", "skills": "skill"}

_NO_SANDBOX = (
    "A plugin's code runs with your rights and is not sandboxed. It is handed only the variables\n"
    "of .env that are granted here, but nothing stops it from reading that file or doing more\n"
    "than it declared. Apply it only if you trust its source."
)


def _find_plugin(workspace: Workspace, name: str, project: Path | None) -> Installed:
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
        data.append(_summary(workspace, plugin) | offered | {"grants": plugin.grants})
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
        data.append(_summary(workspace, plugin) | {"differences": found})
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
    if found := [plugin for plugin in plugins if plugin.folder == os.path.realpath(project)]:
        return found
    if not project.is_dir():
        raise BadUsage(
            f"--project is {str(project)!r}, which is no folder; see `total-recall plugin list`"
        )
    top = str(project_scope(project).top)
    return [plugin for plugin in plugins if plugin.folder == top]


def _target_of(workspace: Workspace, plugin: Installed) -> Scope:
    if not plugin.folder:
        return machine_scope(workspace)
    # From the record: the project may have lost its folder, or gained a repository around it.
    top = Path(plugin.folder)
    found = project_scope(top)
    return Scope("project", plugin.project, top, top / found.folder.relative_to(found.top))


def _label(plugin: Installed) -> str:
    return f"{plugin.name} {plugin.version}" + (plugin.folder and f" in {plugin.folder}")


def _summary(workspace: Workspace, plugin: Installed) -> Record:
    known = {key: getattr(plugin, key) for key in ("name", "version", "source")}
    return known | {"commit": plugin.commit or None, "target": str(plugin.top(workspace))}


def _file_faults(workspace: Workspace, plugin: Installed) -> Iterator[tuple[str, str]]:
    target = _target_of(workspace, plugin)
    for path, shipped in plugin.files.items():
        try:
            present = file_digest(target, path, read_file(target, path))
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


def _as_text(proposal: Proposal) -> str:
    """A removal is not shown beforehand, so there is a new plugin."""
    new, old, bundle = proposal.new, proposal.old, proposal.bundle
    assert new is not None
    earlier = f"{old.version} -> " if old and old.version != new.version else ""
    description = bundle.manifest.description if bundle else ""
    lines = [
        f"{new.name} {earlier}{new.version}" + (description and f": {description}"),
        f"from {new.source}" + (new.commit and f", commit {new.commit[:12]}"),
    ]
    for title, items in (
        (f"Files in {proposal.target.top}", _files(proposal)),
        (f"Nodes in {proposal.workspace.paths.vault}", _nodes(proposal)),
        ("Also kept up to date", _other_files(proposal)),
        ("It may", _grants(old.grants if old else new.grants, new.grants)),
    ):
        if indented := [f"  {item}" for item in items]:
            lines += ["", f"{title}:", *indented]
    return "\n".join([*map(_visible, lines), "", _NO_SANDBOX])


def _as_data(proposal: Proposal) -> Record:
    plugin, old = proposal.new or proposal.old, proposal.old
    assert plugin
    grants = proposal.new.grants if proposal.new else []
    return {
        **_summary(proposal.workspace, plugin),
        "files": [{"path": f.path, "action": f.action, "note": f.note} for f in proposal.files],
        "nodes": [node._asdict() for node in proposal.nodes],
        "other_files": _other_files(proposal),
        "conflicts": proposal.conflicts,
        "grants": grants,
        "new_grants": [grant for grant in grants if not old or grant not in old.grants],
    }


def _other_files(proposal: Proposal) -> list[str]:
    """The rest of what the plan writes: our own records, and nodes that a new one bears on."""
    paths = proposal.workspace.paths
    listed = {proposal.target.top / file.path for file in proposal.files}
    listed |= {paths.vault / node.path for node in proposal.nodes}
    return [paths.show(path) for path in proposal.plan.changes if path not in listed]


def _visible(line: str) -> str:
    """What would steer a terminal, or be read by an agent but not by the user, is spelt out."""
    return "".join(sign if sign.isprintable() else ascii(sign)[1:-1] for sign in line)


def _files(proposal: Proposal) -> Iterator[str]:
    for file in proposal.files:
        if file.action != "unchanged":
            yield f"{file.action:<8} {file.path}" + (file.note and f"  ({file.note})")
    if same := sum(file.action == "unchanged" for file in proposal.files):
        yield f"{counted(same, 'file')} unchanged"


def _nodes(proposal: Proposal) -> Iterator[str]:
    for node in proposal.nodes:
        if node.action != "unchanged":
            rule = "A RULE: it goes into your agents' instruction files" if node.is_rule else ""
            remark = "; ".join(filter(None, [rule, node.note]))
            yield f"{node.action:<8} {node.path or node.id}" + (remark and f"  ({remark})")
            yield from (f"         > {line}" for line in node.text.split("\n") if line)
    if same := sum(node.action == "unchanged" for node in proposal.nodes):
        yield f"{counted(same, 'node')} unchanged"
    if any(node.text for node in proposal.nodes):
        yield "Applying approves these words, so they may reach your agents and their skills."


def _grants(before: list[str], now: list[str]) -> Iterator[str]:
    yield from (grant if grant in before else f"NEW: {grant}" for grant in now)
    yield from (f"no longer {grant}" for grant in before if grant not in now)


def install(workspace: Workspace, source: str, project: Path | None, hash: str | None) -> Report:
    """Without a hash, only the plan is shown."""
    hash, bundle = _checked(workspace, hash), _bundle(workspace, source)
    target = project_scope(project) if project else machine_scope(workspace)
    if project and (top := target.top) != project.resolve():  # or files would land outside it
        raise BadUsage(f"{project} lies inside the project {top}; give --project that folder")
    name, folder = bundle.manifest.name, project_folder(target)
    where = project_option(folder)
    with workspace.lock("vault"):
        if any(p.name == name and p.folder == folder for p in read_installed(workspace)):
            raise Failure(
                f"{name} is installed already; see `total-recall plugin verify {name}{where}` "
                f"and `total-recall plugin upgrade {name}{where}`"
            )
        proposal = Proposal(workspace, target, None, bundle)
        if hash is None:
            return _show(proposal, f"apply {shlex.quote(bundle.address)}{where}")
        return _apply(proposal, hash, "install", "Installed")


def upgrade(
    workspace: Workspace, name: str, source: str | None, project: Path | None, hash: str | None
) -> Report:
    """Without a hash, only the plan is shown."""
    hash = _checked(workspace, hash)
    bundle = _bundle(workspace, source or _find_plugin(workspace, name, project).source)
    with workspace.lock("vault"):
        old = _find_plugin(workspace, name, project)
        if bundle.manifest.name != old.name:
            raise BadUsage(
                f"{bundle.address} holds {bundle.manifest.name}, not {old.name}; "
                "name another with --source"
            )
        if not old.top(workspace).is_dir():
            raise Failure(f"{old.folder} is gone; run `total-recall plugin remove {old.name}`")
        proposal = Proposal(workspace, _target_of(workspace, old), old, bundle)
        if hash is not None:
            return _apply(proposal, hash, "upgrade to", "Upgraded to")
        given = f" --source {shlex.quote(bundle.address)}" if source else ""
        return _show(proposal, f"upgrade {old.name}{given}{old.option}")


def remove(workspace: Workspace, name: str, project: Path | None) -> Report:
    with workspace.lock("vault"):
        old = _find_plugin(workspace, name, project)
        proposal = Proposal(workspace, _target_of(workspace, old), old, None)
        return _apply(proposal, proposal.hash, "remove", "Removed")


def _checked(workspace: Workspace, hash: str | None) -> str | None:
    if hash is None:
        workspace.dry_run = True  # not even a log, a lock or an index is written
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


def _show(proposal: Proposal, arguments: str) -> Report:
    for name in proposal.new.commands if proposal.new else ():
        for warning in shadow_warnings(proposal.workspace, proposal.target, name):
            proposal.workspace.warn(warning)
    text, data = _as_text(proposal), _as_data(proposal) | {"hash": proposal.hash}
    if proposal.conflicts:
        return Report(text, data, _conflicts(proposal))
    ending = f"To apply it: total-recall plugin {arguments} --hash {proposal.hash}"
    return Report(f"{text}\n\nSHA-256 of this plan: {proposal.hash}\n{ending}", data)


def _apply(proposal: Proposal, hash: str, verb: str, done: str) -> Report:
    if proposal.conflicts:
        raise Failure("\n".join(_conflicts(proposal)))
    if hash != proposal.hash:
        raise Failure(f"the plugin or its target is not what that hash stands for; {STALE}")
    workspace = proposal.workspace
    workspace.commit(proposal.plan)
    for file in proposal.files:
        if file.action == "delete" and not workspace.dry_run:
            disk.remove_created_folders(proposal.target.top / file.path, len(Path(file.path).parts))
    data = _as_data(proposal)
    opening = f"Would {verb}" if workspace.dry_run else done
    lines = [
        f"{opening} {data['name']} {data['version']} in {data['target']}.",
        "Instruction files and skills follow at the next `total-recall compile`.",
        *(f"Kept {each.path}: {each.note}" for each in proposal.files if each.action == "keep"),
        *(f"Kept the node {one.id}: {one.note}" for one in proposal.nodes if one.action == "keep"),
    ]
    return Report("\n".join(map(_visible, lines)), data)


def _conflicts(proposal: Proposal) -> list[str]:
    return [*map(_visible, proposal.conflicts), "nothing is changed while there are conflicts"]
