"""Finds nodes that contradict each other, and says which one gives way."""

from collections.abc import Container, Iterable, Iterator
from typing import NamedTuple

from total_recall.core.origin import trust
from total_recall.core.text.contradictions import Contradiction, Similarity, contradiction
from total_recall.core.workspace.home import Workspace
from total_recall.store.admission.planned_vault import PlannedVault
from total_recall.store.admission.similarity import Meaning
from total_recall.store.vault.inbox import Inbox, Pair
from total_recall.store.vault.node import Node


class Conflict(NamedTuple):
    new: Node
    old: Node
    found: Contradiction

    @property
    def reason(self) -> str:
        """It quotes neither node, so it can be stored anywhere."""
        return "opposite directives" if self.found.is_opposite else "a changed value"

    @property
    def loser(self) -> Node | None:
        """By protection, then origin, then recency. None if only the user can say."""
        if not self.found.is_plain:
            return None
        if rank(self.new) < rank(self.old):
            # The user has spoken against their own rule. That is not for us to drop.
            return None if self.new.is_approved else self.new
        return None if self.old.is_protected and self.old.immutable else self.old

    @property
    def suspect(self) -> Node:
        """The one that waits for the user. What nobody approved cannot hold up what they said."""
        is_weaker = not self.old.is_approved and rank(self.old) < rank(self.new)
        return self.old if is_weaker else self.new

    def other(self, node: Node) -> Node:
        return self.old if node.id == self.new.id else self.new


class Rank(NamedTuple):
    is_protected: bool
    trust: int


def rank(node: Node) -> Rank:
    return Rank(node.is_protected, trust("user" if node.is_approved else node.origin))


def conflicts_of(
    node: Node, planned: PlannedVault, similarity: Similarity, accepted: Container[Pair]
) -> Iterator[Conflict]:
    """`node` counts as the later one unless its date says otherwise."""
    if node.is_record:
        return
    for other in (*planned.neighbours(node), *planned.across_scopes(node)):
        new, old = (node, other) if node.updated >= other.updated else (other, node)
        if frozenset((node.id, other.id)) in accepted:
            continue
        if found := contradiction(new.text, old.text, similarity):
            # A narrower node may be a true exception, which only the user can say.
            is_plain = found.is_plain and node.scope == other.scope
            yield Conflict(new, old, found._replace(is_plain=is_plain))


def find_conflicts(workspace: Workspace, nodes: Iterable[Node]) -> list[Conflict]:
    """Among active nodes, oldest first. Files that were dropped in by hand met no check."""
    similarity, accepted = Meaning(workspace).similarity, Inbox(workspace).accepted()
    planned = PlannedVault()
    conflicts = []
    for node in sorted((node for node in nodes if node.is_active), key=lambda node: node.updated):
        for new, old, found in conflicts_of(node, planned, similarity, accepted):
            is_tie = new.updated == old.updated and rank(new) == rank(old)
            conflicts.append(
                Conflict(new, old, found._replace(is_plain=False) if is_tie else found)
            )
        planned.put(node)
    return conflicts
