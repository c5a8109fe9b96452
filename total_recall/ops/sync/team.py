"""A project's nodes, shared with teammates through a file in its repository."""

import secrets
from collections.abc import Sequence
from pathlib import Path

from total_recall.context.instructions.updating import strip_nodes
from total_recall.core.errors import BadUsage
from total_recall.core.text.display import counted
from total_recall.core.workspace.files import version_of
from total_recall.core.workspace.home import Report, Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.ops.following import plan_purge, purge_traces
from total_recall.ops.sync import note_as_read
from total_recall.sharing.team import (
    VERSION,
    TeamFile,
    is_standing,
    is_teammates,
    marks,
    revision_in,
    revision_of,
    row_of,
    shared_nodes,
    take_in,
    version_in,
)
from total_recall.store.erase.copies import erase_nodes, shared_id
from total_recall.store.messages import Archive
from total_recall.store.team_files import team_file
from total_recall.store.vault.admission import VaultTransaction, changing_vault
from total_recall.store.vault.node import Node
from total_recall.store.vault.store import Vault


def sync_team(
    workspace: Workspace, folder: Path, share: Sequence[str], withdraw: Sequence[str]
) -> Report:
    """Only this and `forget` write into a repository, so nothing gets in the way of a pull."""
    path = Path(team_file(folder))
    project = workspace.project_of(path.parent.parent)
    with changing_vault(workspace) as transaction:
        plan, team = transaction.plan, _open(workspace, path)
        for id in withdraw:
            team.withdrawn.add(shared_id(_withdrawable(transaction, id, project)))
        for node in (_shareable(transaction, id, project) for id in share):
            if not shared_id(node) or shared_id(node) in team.withdrawn:
                transaction.mark(node.id, marks(node, f"t-{secrets.token_hex(8)}", 1))
        _publish(transaction, team, project, set(Archive(workspace).kept_out()))
        team.save(plan)
        note_as_read(workspace, plan, path, "", synced=True)
    report = read_team(workspace, path)
    shared = len(team.latest())
    text = f"{path} shares {counted(shared, 'node')}. Commit {path.parent.name}/ when it changes."
    if not shared:
        text = f"Nothing is shared in {project}. Add --share ID to share a node."
    return report._replace(text=f"{text}\n{report.text}", data=report.data | {"shared": shared})


def read_team(workspace: Workspace, path: Path) -> Report:
    project, version = workspace.project_of(path.parent.parent), version_of(path)
    with workspace.lock("vault"):
        team, plan = _open(workspace, path), Plan()
        erased, problems = _erase_withdrawn(workspace, team, project)
        arrived = take_in(VaultTransaction(workspace, plan), team, project)
        note_as_read(workspace, plan, path, version, synced=False)
        workspace.commit(plan)
        if erased:
            purge_traces(workspace)
    waiting = [node.id for node in arrived if node.status == "draft"]
    lines = [f"From the team of {project}: {len(arrived):,} new, {erased:,} withdrawn."]
    lines += [f"  waits for you: total-recall vault verify {id}" for id in waiting]
    data = {
        "path": str(path),
        "new": [node.id for node in arrived],
        "waiting": waiting,
        "withdrawn": erased,
    }
    return Report("\n".join(lines), data, [*team.problems[:20], *problems])


def _open(workspace: Workspace, path: Path) -> TeamFile:
    return TeamFile(path, Archive(workspace).kept_out())


def _erase_withdrawn(workspace: Workspace, team: TeamFile, project: str) -> tuple[int, list[str]]:
    """A teammate can take back only what came from the team, never a node of the user's own."""
    ids = {
        node.id
        for node in Vault(workspace).nodes()
        if node.project == project and is_teammates(node) and shared_id(node) in team.withdrawn
    }
    plan, archive = Plan(), Archive(workspace)
    problems = strip_nodes(workspace, plan, ids) if ids else []
    erase_nodes(workspace, plan, ids)
    if ids:
        plan_purge(workspace, plan)
    archive.keep_out(plan, team.withdrawn.difference(archive.kept_out()))
    workspace.commit(plan)
    return len(ids), problems


def _publish(transaction: VaultTransaction, team: TeamFile, project: str, gone: set[str]) -> None:
    revisions = {row["id"]: revision_of(row) for _, row in team.latest()}
    for id, nodes in shared_nodes(transaction, project).items():
        if id in gone or id in team.withdrawn:
            continue
        if not any(is_standing(node) or is_teammates(node) for node in nodes):
            team.withdrawn.add(id)
        for node in (node for node in nodes if node.is_active):
            is_edited = node.front_matter.get(VERSION) != version_in(node)
            if is_edited:
                revision = max(revisions.get(id, 0), revision_in(node)) + 1
                team.add(row_of(transaction.mark(node.id, marks(node, id, revision)), id, revision))
            elif not is_teammates(node) and revisions.get(id, 0) < revision_in(node):
                team.add(row_of(node, id, revision_in(node)))


def _shareable(transaction: VaultTransaction, id: str, project: str) -> Node:
    node = transaction.find(id)
    if node.project != project:
        raise BadUsage(
            f"{node.id} {f'belongs to {node.project}' if node.project else 'is global'}, and only "
            f"nodes of {project} can be shared here; `remember` it with --project first"
        )
    if not node.is_active:
        raise BadUsage(f"{node.id} is {node.status}; only a node in force can be shared")
    return node


def _withdrawable(transaction: VaultTransaction, id: str, project: str) -> Node:
    node = transaction.find(id)
    if node.project != project or not shared_id(node):
        raise BadUsage(f"{node.id} is not shared in {project}")
    return node
