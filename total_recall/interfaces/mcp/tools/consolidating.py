"""Finds nodes in which agents said nearly the same, and keeps one of each."""

import re
from collections.abc import Iterable, Iterator

from total_recall.core.text.claims import is_negative
from total_recall.core.text.contradictions import contradiction
from total_recall.core.text.display import counted
from total_recall.core.text.words import content_words
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.report import Report
from total_recall.interfaces.mcp.tools.arguments import Consolidate
from total_recall.interfaces.mcp.tools.caller import Caller, Visible
from total_recall.store.admission.admit import admitting, transaction_for
from total_recall.store.admission.planned_vault import PlannedVault
from total_recall.store.admission.transaction import VaultTransaction, united
from total_recall.store.vault.node import Node
from total_recall.store.vault.views import gloss

# One call merges no more than it can list.
_MOST_GROUPS = 20
# The node to keep, then its near-copies.
Group = list[Node]


def consolidate(caller: Caller, given: Consolidate) -> Report:
    projects = ("", caller.project_for(given.session_key))
    with admitting(caller.workspace) as plan:
        transaction = transaction_for(caller.workspace, plan)
        nodes = (
            node
            for node in Visible(transaction.planned.nodes.values(), given.scope).nodes.values()
            if _may_merge(node) and (given.session_key == "all" or node.project in projects)
        )
        found = list(_groups(nodes, given.threshold))
        groups = found[:_MOST_GROUPS]
        for group in groups if given.confirm else ():
            _merge(transaction, plan, group)
    if not groups:
        return Report("No near-duplicates.", [])
    number = counted(len(groups), "group")
    lines = [
        f"Merged {number}. The user can reverse it with `total-recall undo`."
        if given.confirm
        else f"Found {number}. To merge them, call again with confirm: true.",
        *map(_describe, groups),
    ]
    lines += [f"{len(found) - len(groups):,} more come after these."] if found != groups else []
    return Report("\n\n".join(lines), [[node.id for node in group] for group in groups])


def _may_merge(node: Node) -> bool:
    is_agents = node.origin == "agent" and not node.is_approved
    return is_agents and node.is_active and "handoff" not in node.tags and not node.is_record


def _groups(nodes: Iterable[Node], threshold: float) -> Iterator[Group]:
    """The fullest node is kept, and each of its group resembles that one, not just another."""
    kept, groups = PlannedVault(), dict[str, Group]()
    for node in sorted(nodes, key=lambda node: (len(node.text), node.updated), reverse=True):
        alike = (other for other in kept.neighbours(node) if _repeats(node, other, threshold))
        keeper = next(alike, None) or kept.put(node)
        groups.setdefault(keeper.id, []).append(node)
    return (group for group in groups.values() if len(group) > 1)


def _repeats(node: Node, other: Node, threshold: float) -> bool:
    ours, theirs = content_words(node.text), content_words(other.text)
    return (
        len(ours & theirs) >= max(1, threshold * len(ours | theirs))
        and node.id not in other.sources
        and other.id not in node.sources
        and set(re.findall(r"\d+", node.text)) == set(re.findall(r"\d+", other.text))
        and is_negative(node.text) == is_negative(other.text)
        and not contradiction(node.text, other.text, lambda one, other: None)
    )


def _merge(transaction: VaultTransaction, plan: Plan, group: Group) -> None:
    plan.undo_label = "consolidate"
    keeper, *copies = group
    for copy in copies:
        transaction.supersede(plan, copy.id, keeper.id)
    transaction.change(
        plan,
        keeper.id,
        tags=united(keeper.tags, *(tag for copy in copies for tag in copy.tags)),
        sources=united(keeper.sources, *(id for copy in copies for id in copy.sources)),
    )


def _describe(group: Group) -> str:
    return "\n".join(
        f"{'stale' if place else 'keep'} {node.id}: {gloss(node, 160)}"
        for place, node in enumerate(group)
    )
