"""Checks the nodes that are already in the vault, which may have been put there by hand."""

from total_recall.admission.admit import desk_for
from total_recall.admission.conflicts import Conflict, find_conflicts
from total_recall.workspace.home import Workspace
from total_recall.workspace.plan import Plan


def settle_existing(workspace: Workspace, plan: Plan) -> list[Conflict]:
    """Supersede or quarantine, as `admit` would have. Hold the "vault" lock.

    Returns the conflicts that it acted on. Those without a `loser` were quarantined.
    """
    desk = desk_for(workspace, plan)
    settled = []
    for conflict in find_conflicts(workspace, desk.shelf.nodes.values()):
        if all(desk.shelf.nodes[node.id].is_active for node in (conflict.new, conflict.old)):
            desk.settle(plan, conflict)
            settled.append(conflict)
    return settled
