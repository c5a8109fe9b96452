"""Quarantined conflicts, and the user's decision on them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from total_recall.core.errors import BadUsage, ChangedMeanwhile, Failure
from total_recall.core.origin import Origin
from total_recall.core.text.digest import digest
from total_recall.core.text.display import counted
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.report import Report
from total_recall.store.admission.admit import admitting, reconsider, transaction_for
from total_recall.store.admission.transaction import VaultTransaction
from total_recall.store.vault.inbox import BOTH_HOLD, Case, Inbox
from total_recall.store.vault.node import Node, summary
from total_recall.store.vault.store import Vault, find_node
from total_recall.store.vault.views import gloss


class Dispute(NamedTuple):
    case: Case
    # The new node, then the existing one. A side is missing if it has been deleted or retired.
    sides: tuple[Node, ...]

    def has(self, id: str) -> bool:
        return any(side.id == id for side in self.sides)


def disputes(inbox: Inbox, nodes: Mapping[str, Node]) -> list[Dispute]:
    """The pending conflicts for which a node is still waiting."""
    found = []
    for case in inbox.pending():
        sides = (nodes.get(id) for id in (case.new_id, case.existing_id))
        standing = tuple(side for side in sides if side and side.status in ("active", "draft"))
        if any(side.status == "draft" for side in standing):
            found.append(Dispute(case, standing))
    return found


def open_disputes(workspace: Workspace) -> list[Dispute]:
    return disputes(Inbox(workspace), {node.id: node for node in Vault(workspace).nodes()})


def list_disputes(workspace: Workspace) -> Report:
    found = open_disputes(workspace)
    if not found:
        return Report("No conflicts.", [])
    closing = (
        f"{counted(len(found), 'conflict')}. Name the node that wins: "
        "`total-recall resolve --keep ID`. Give --keep twice if both hold."
    )
    data = [
        {"id": case.path.stem, "reason": case.reason, "nodes": list(map(summary, sides))}
        for case, sides in found
    ]
    return Report("\n\n".join([*map(_describe, found), closing]), data)


def resolve(
    workspace: Workspace,
    ids: Sequence[str],
    *,
    supersede: bool,
    by: Origin = "user",
    seen: str | None = None,
) -> Report:
    """The named nodes win their conflicts. Only the user can decide on what they have approved.

    `seen` is what `version_of_choice` gave when the choice was offered.
    """
    with admitting(workspace) as plan:
        transaction = transaction_for(workspace, plan)
        pending = disputes(transaction.inbox, transaction.planned.nodes)
        if seen is not None and seen != version_of_choice(pending, ids):
            raise ChangedMeanwhile("that conflict has been settled or has changed; look again")
        winners = [find_node(transaction.planned.nodes.values(), id).id for id in ids]
        chosen = _chosen(pending, winners, by)
        losers = [
            loser for one in chosen for loser in _decide(transaction, plan, one, winners, supersede)
        ]
        lines = [line for id in winners for line in _put_in_force(transaction, plan, id)]
        nodes = transaction.planned.nodes
    fate = "superseded" if supersede else "deprecated"
    lines += [f"{id} is {fate}." for id in losers]
    rules = {id for id, node in nodes.items() if node.priority == "absolute"}
    if rules & set(losers) and not rules & set(winners):
        lines.append(
            "The rule has ended, and none takes its place. `remember --rule` makes a new one."
        )
    return Report("\n".join(lines), {"kept": winners, fate: losers})


def version_of_choice(pending: list[Dispute], winners: Sequence[str]) -> str:
    """It changes with any of the conflicts that keeping these nodes would settle."""
    settled = _settled_by(pending, winners)
    texts = (side.text for one in settled for side in one.sides)
    return digest(*(one.case.path.name for one in settled), *texts)


def _settled_by(pending: list[Dispute], winners: Sequence[str]) -> list[Dispute]:
    # Two nodes that are named together are judged only against each other.
    shared = [one for one in pending if sum(map(one.has, set(winners))) == 2]
    paired = {side.id for one in shared for side in one.sides}
    alone = [id for id in winners if id not in paired]
    return [one for one in pending if one in shared or any(map(one.has, alone))]


def _chosen(pending: list[Dispute], winners: list[str], by: Origin) -> list[Dispute]:
    for id in winners:
        if not any(dispute.has(id) for dispute in pending):
            raise BadUsage(f"{id} is in no conflict; `total-recall resolve` lists them")
    chosen = _settled_by(pending, winners)
    if by != "user" and any(side.is_approved for one in chosen for side in one.sides):
        raise Failure("only the user can settle this conflict, with `total-recall resolve`")
    return chosen


def _decide(
    transaction: VaultTransaction, plan: Plan, dispute: Dispute, winners: list[str], supersede: bool
) -> list[str]:
    winner = next(id for id in winners if dispute.has(id))
    losers = [side.id for side in dispute.sides if side.id not in winners]
    for loser in losers:
        if supersede:
            transaction.supersede(plan, loser, winner)
        else:
            transaction.retire(plan, loser, status="deprecated")
    resolution = f"{'supersede' if supersede else 'keep'} {winner}"
    transaction.inbox.close(
        plan, dispute.case, BOTH_HOLD if dispute.case.pair <= {*winners} else resolution
    )
    return losers


def _put_in_force(transaction: VaultTransaction, plan: Plan, id: str) -> list[str]:
    """The vault may have changed while the node waited."""
    node = transaction.planned.nodes[id]
    if node.is_active:
        return [f"{id} stays in force."]
    _, node, rivals = reconsider(transaction, plan, node)
    if node.is_active:
        return [f"{id} is in force.", *(f"{rival.id} is {rival.status}." for rival in rivals)]
    names = ", ".join(rival.id for rival in rivals)
    return [
        f"{id} is not in force, because it also contradicts {names}; see `total-recall resolve`."
    ]


def _describe(dispute: Dispute) -> str:
    lines = [f"{dispute.case.path.stem}: {dispute.case.reason}"]
    for node in dispute.sides:
        state = "in force" if node.is_active else "waiting"
        lines += [
            f"  {node.id} ({state}; {node.origin}, {node.updated:%Y-%m-%d})",
            f"      {gloss(node, 200)}",
        ]
    if len(dispute.sides) == 1:
        lines.append("  The other node is no longer in force.")
    return "\n".join(lines)
