"""Plan, apply, upgrade and remove."""

import re
import shlex
from pathlib import Path

from total_recall.core.errors import BadUsage, Failure
from total_recall.core.workspace import disk
from total_recall.core.workspace.home import Report, Workspace
from total_recall.core.workspace.installed import project_option, read_installed
from total_recall.extensions.plugins.bundle import Bundle, read_bundle
from total_recall.extensions.plugins.inventory import find_plugin
from total_recall.extensions.plugins.proposal import Proposal
from total_recall.extensions.plugins.showing import as_data, as_text, kept_lines, visible
from total_recall.extensions.plugins.target import STALE, find_target, target_of
from total_recall.store.commands.catalogue import shadow_warnings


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
