"""Admits a node: redact, check tombstones, merge duplicates, check conflicts, write."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Literal, NamedTuple
from weakref import WeakKeyDictionary

from total_recall.core.text.contradictions import Contradiction
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.store.admission.candidates import cleaned, merged
from total_recall.store.admission.conflicts import Conflict, conflicts_of, rank
from total_recall.store.admission.rejections import rejected_passages
from total_recall.store.admission.transaction import VaultTransaction
from total_recall.store.vault.node import Node

Action = Literal["added", "merged", "quarantined", "outranked", "rejected", "empty"]

_transactions: WeakKeyDictionary[Plan, VaultTransaction] = WeakKeyDictionary()


class Outcome(NamedTuple):
    """`node` is in force if added or merged, and was not stored if rejected or empty."""

    action: Action
    node: Node
    # The nodes that it contradicts, as they are now.
    rivals: tuple[Node, ...] = ()


@contextmanager
def admitting(workspace: Workspace) -> Iterator[Plan]:
    """A plan that is committed on leaving, all under the vault's lock."""
    with workspace.lock("vault"):
        plan = Plan()
        yield plan
        workspace.commit(plan)


def admit(workspace: Workspace, plan: Plan, candidate: Node, *, force: bool = False) -> Outcome:
    """Hold the "vault" lock until the plan is committed, as `admitting` does.

    A candidate meets those admitted to the same plan before it. Its `supersedes` is a request,
    granted as far as its rank allows. With `force`, it lifts a tombstone of its own origin.
    """
    node = cleaned(candidate, workspace.now())
    if not node.body:
        return Outcome("empty", node)
    transaction = transaction_for(workspace, plan)
    if force or node.is_approved:  # what an agent rejected never holds the user back
        for passage in rejected_passages(transaction.tombstones, node):
            transaction.tombstones.allow(plan, passage, node.origin if force else "agent")
    if rejected_passages(transaction.tombstones, node) or transaction.tombstones.blocks(node.text):
        return Outcome("rejected", node)
    twins = transaction.planned.twins(node)
    standing = ("active", "draft") if node.is_active else ("active", node.status)
    if twin := next((twin for status in standing for twin in twins if twin.status == status), None):
        return _merge(transaction, plan, twin, node)
    id = transaction.free_id(node)
    node = replace(node, id=id, path=workspace.paths.vault / node.category / f"{id}.md")
    if not node.is_active:
        return Outcome("added", transaction.add(plan, node))
    conflicts = _conflicts(transaction, node, node.supersedes)
    if twins and not node.is_approved and _against(node, conflicts):
        return Outcome("outranked", twins[-1])  # it has lost before, and once is enough
    return _settle(
        transaction, plan, transaction.add(plan, replace(node, supersedes=())), conflicts
    )


def transaction_for(workspace: Workspace, plan: Plan) -> VaultTransaction:
    if plan not in _transactions:
        _transactions[plan] = VaultTransaction(workspace)
    return _transactions[plan]


def reconsider(
    transaction: VaultTransaction, plan: Plan, node: Node, replacing: tuple[str, ...] = ()
) -> Outcome:
    """Try a stored node against the others again, now that it ranks higher."""
    node = transaction.change(plan, node.id, status="active", contradicts=())
    outcome = _settle(transaction, plan, node, _conflicts(transaction, node, replacing))
    for case in transaction.inbox.pending():
        sides = (transaction.planned.nodes.get(id) for id in case.pair)
        if node.id in case.pair and not any(side and side.status == "draft" for side in sides):
            transaction.inbox.close(plan, case, "settled")
    return outcome


def _merge(transaction: VaultTransaction, plan: Plan, twin: Node, candidate: Node) -> Outcome:
    node = transaction.change(plan, twin.id, **merged(twin, candidate))
    is_urged = rank(node) > rank(twin) or (candidate.is_approved and not twin.is_active)
    # Repeating the user's words must not lend their rank to a request to replace something.
    is_replacing = (
        twin.is_active and candidate.supersedes and (candidate.is_approved or not twin.is_approved)
    )
    if candidate.is_active and (is_urged or is_replacing):
        outcome = reconsider(transaction, plan, node, candidate.supersedes)
        return outcome._replace(action="merged") if outcome.node.is_active else outcome
    return Outcome("quarantined" if node.status == "draft" and node.contradicts else "merged", node)


def _conflicts(
    transaction: VaultTransaction, node: Node, replacing: tuple[str, ...]
) -> list[Conflict]:
    found = conflicts_of(
        node, transaction.planned, transaction.similarity, transaction.inbox.accepted()
    )
    conflicts = {conflict.other(node).id: conflict for conflict in found}
    for id in replacing:
        old = transaction.planned.nodes.get(id)
        if old and old.is_active and id != node.id:
            # Where it may not simply replace the other, the user is asked.
            may = rank(node) >= rank(old) and (node.is_approved or node.scope == old.scope)
            conflicts[id] = Conflict(node, old, Contradiction(False, may, 1.0))
    return list(conflicts.values())


def _against(node: Node, conflicts: list[Conflict]) -> list[Conflict]:
    """The conflicts that keep a node from taking effect, those that it loses outright first."""
    lost = [one for one in conflicts if (one.loser or one.suspect).id == node.id]
    return sorted(lost, key=lambda conflict: conflict.loser is None)


def _settle(
    transaction: VaultTransaction, plan: Plan, node: Node, conflicts: list[Conflict]
) -> Outcome:
    """A node that does not take effect unseats no other."""
    action: Action = "added"
    against = _against(node, conflicts)
    if against:
        action = "outranked" if against[0].loser else "quarantined"
        conflicts = against[:1] if against[0].loser else against
    for conflict in conflicts:
        transaction.settle(plan, conflict)
    nodes = transaction.planned.nodes
    return Outcome(action, nodes[node.id], tuple(nodes[one.other(node).id] for one in conflicts))
