"""Carries out decisions on nodes, and keeps track of them until their plan is committed."""

from functools import cached_property
from typing import Any

from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.store.admission.conflicts import Conflict
from total_recall.store.admission.planned_vault import PlannedVault
from total_recall.store.admission.similarity import Meaning
from total_recall.store.vault.inbox import Inbox
from total_recall.store.vault.node import Node
from total_recall.store.vault.slugs import as_slug, new_slug, unique
from total_recall.store.vault.store import Vault
from total_recall.store.vault.tombstones import Tombstones
from total_recall.store.vault.writing import add_node, change_node


class VaultTransaction:
    """Hold the "vault" lock from making one until the plan is committed."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.planned = PlannedVault(Vault(workspace).nodes())
        self.inbox = Inbox(workspace)
        self.tombstones = Tombstones(workspace)
        self.similarity = Meaning(workspace).similarity

    def free_id(self, candidate: Node) -> str:
        wanted = as_slug(candidate.id)
        return unique(wanted, self._taken) if wanted else new_slug(candidate.title, self._taken)

    def add(self, plan: Plan, node: Node) -> Node:
        add_node(plan, node)
        self._taken.add(node.id)
        return self.planned.put(node)

    def change(self, plan: Plan, id: str, **changes: Any) -> Node:
        return self.planned.put(change_node(plan, self.planned.nodes[id], **changes))

    def drop(self, plan: Plan, id: str) -> None:
        """Delete a node and its conflict files, and free its id. Links to it stay."""
        self._taken.discard(id)
        plan.delete(self.planned.take(id).path)
        for case in [case for case in self.inbox.cases.values() if id in case.pair]:
            plan.delete(self.inbox.cases.pop(case.path).path)

    def supersede(self, plan: Plan, loser: str, winner: str) -> None:
        self.retire(plan, loser, status="superseded", superseded_by=winner)
        self.change(plan, winner, supersedes=united(self.planned.nodes[winner].supersedes, loser))

    def yield_to(self, plan: Plan, loser: str, winner: str) -> None:
        """Like `supersede`, but an agent's defeat leaves no mark in a file of the user's."""
        if self.planned.nodes[winner].is_approved:
            self.retire(plan, loser, status="superseded", superseded_by=winner)
        else:
            self.supersede(plan, loser, winner)

    def retire(self, plan: Plan, id: str, **changes: Any) -> None:
        self.change(plan, id, contradicts=(), **changes)

    def quarantine(self, plan: Plan, conflict: Conflict) -> None:
        suspect = self.planned.nodes[conflict.suspect.id]
        rival = conflict.other(suspect).id
        self.change(
            plan, suspect.id, status="draft", contradicts=united(suspect.contradicts, rival)
        )
        new, old, found = conflict
        self.inbox.open(plan, new.id, old.id, conflict.reason, found.similarity, found.is_opposite)

    def settle(self, plan: Plan, conflict: Conflict) -> None:
        loser = conflict.loser
        if loser is None:
            self.quarantine(plan, conflict)
        elif loser is conflict.new:
            self.yield_to(plan, loser.id, conflict.old.id)
        else:
            self.supersede(plan, loser.id, conflict.new.id)

    @cached_property
    def _taken(self) -> set[str]:
        """Also the names of broken files, which must not be written over."""
        names = (name.rpartition("/")[2][:-3] for name in Vault(self._workspace).files())
        ids = self.planned.nodes
        return {*ids, *(name if name in ids else as_slug(name) for name in names)}


def united(items: tuple[str, ...], *more: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys((*items, *more)))
