"""Looks again at nodes that are in the vault already, which may have been changed by hand."""

import shlex
import subprocess
import sys
from pathlib import Path

from total_recall.core.errors import BadUsage, Failure, explain
from total_recall.core.text.display import counted
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.report import Report
from total_recall.store.admission.admit import Outcome, admitting, reconsider, transaction_for
from total_recall.store.admission.conflicts import Conflict, find_conflicts
from total_recall.store.admission.corrections import require_version
from total_recall.store.admission.remember import report_outcome
from total_recall.store.vault.store import Vault, find_node


def settle_existing(workspace: Workspace, plan: Plan) -> list[Conflict]:
    """Supersede or quarantine, as `admit` would have. Hold the "vault" lock.

    Returns the conflicts that it acted on. Those without a `loser` were quarantined.
    """
    transaction = transaction_for(workspace, plan)
    settled = []
    for conflict in find_conflicts(workspace, transaction.planned.nodes.values()):
        if all(
            transaction.planned.nodes[node.id].is_active for node in (conflict.new, conflict.old)
        ):
            transaction.settle(plan, conflict)
            settled.append(conflict)
    return settled


def check(workspace: Workspace) -> Report:
    nodes, broken = Vault(workspace).contents()
    conflicts = find_conflicts(workspace, nodes)
    faults = [
        f"{one.new.id} contradicts {one.old.id} ({one.reason}); edit one, or let `dream` settle it"
        for one in conflicts
    ]
    data = {
        "nodes": len(nodes),
        "broken": broken,
        "conflicts": [{"ids": [one.new.id, one.old.id], "reason": one.reason} for one in conflicts],
    }
    text = (
        f"{counted(len(nodes), 'node')}, {counted(len(broken), 'broken file')}, "
        f"{counted(len(conflicts), 'conflict')} among the nodes in force."
    )
    return Report(text, data, broken + faults)


def verify(workspace: Workspace, id: str, seen: str | None = None) -> Report:
    """A draft takes effect, unless it loses a conflict even with the user's approval."""
    with admitting(workspace) as plan:
        transaction = transaction_for(workspace, plan)
        node = find_node(transaction.planned.nodes.values(), id)
        if seen is not None:
            require_version(node.text, seen)
        if node.status not in ("active", "draft"):
            raise Failure(f"{node.id} is {node.status}; `remember` its text to bring it back")
        node = transaction.change(plan, node.id, verified=True, updated=workspace.now())
        outcome = reconsider(transaction, plan, node, () if node.is_active else node.supersedes)
    return report_outcome(f"Verified {node.id}", outcome)


def edit(workspace: Workspace, id: str) -> Report:
    vault = Vault(workspace)
    before = vault.get(id)
    saved = before.path.read_bytes()
    if not workspace.dry_run:
        _open_editor(workspace, before.path)
    if before.path.read_bytes() == saved:
        return Report(f"{before.path} is unchanged.", {"id": before.id, "path": str(before.path)})
    id = vault.read(str(before.path.relative_to(vault.folder))).id  # names the line if it broke
    with admitting(workspace) as plan:
        transaction = transaction_for(workspace, plan)
        node = transaction.change(plan, id, updated=workspace.now())
        outcome = reconsider(transaction, plan, node) if node.is_active else Outcome("added", node)
    return report_outcome(f"Saved {id}", outcome)


def _open_editor(workspace: Workspace, path: Path) -> None:
    """Not through `run_program`, because an editor needs the terminal and has no time limit."""
    editor = workspace.variables.get("VISUAL") or workspace.variables.get("EDITOR")
    if not editor and not sys.stdin.isatty():
        raise BadUsage(f"there is no terminal for an editor; set $EDITOR, or change {path}")
    try:
        subprocess.run([*shlex.split(editor or "vi"), path], check=False)
    except (OSError, ValueError) as error:
        raise Failure(f"could not start the editor ({explain(error)}); check $EDITOR") from None
