"""Two machines that settled one conflict differently must not retire both of its nodes."""

from collections.abc import Iterator, Mapping

from total_recall.store.admission.admit import VaultTransaction
from total_recall.store.admission.conflicts import rank
from total_recall.store.vault.node import Node

ById = Mapping[str, Node]


def reconcile(transaction: VaultTransaction, ours: ById, theirs: ById) -> list[Node]:
    """`ours` and `theirs` are from before the merge. Returns the nodes that are back in force."""
    restored = []
    for mine, other in _opposite_winners(transaction, ours, theirs):
        pair = transaction.nodes[mine], transaction.nodes[other]
        if any(node.is_active for node in pair):
            continue
        # A side on which the other node was still waiting has decided nothing.
        if ours[other].status == "draft" and theirs[mine].status != "draft":
            restored.append(_restore(transaction, other, mine))
        elif theirs[mine].status == "draft":
            restored.append(_restore(transaction, mine, other))
        else:
            restored.append(_reopen(transaction, *sorted(pair, key=rank)))
    return restored


def _opposite_winners(
    transaction: VaultTransaction, ours: ById, theirs: ById
) -> Iterator[tuple[str, str]]:
    """Rivals of which only the first was in force here, and only the second there."""
    pairs = {(case.new_id, case.existing_id) for case in transaction.inbox.cases.values()}
    pairs |= {(node.id, node.superseded_by) for node in (*ours.values(), *theirs.values())}
    differing = {id for id in theirs if id in ours and ours[id].is_active != theirs[id].is_active}
    for one, other in sorted(pair for pair in pairs if differing.issuperset(pair)):
        if ours[one].is_active != ours[other].is_active:
            yield (one, other) if ours[one].is_active else (other, one)


def _reopen(transaction: VaultTransaction, waiting: Node, standing: Node) -> Node:
    _restore(transaction, waiting.id, standing.id)
    transaction.change(waiting.id, status="draft", contradicts=(standing.id,))
    transaction.open_case(waiting.id, standing.id, "settled differently in two places")
    return _restore(transaction, standing.id, waiting.id)


def _restore(transaction: VaultTransaction, id: str, rival: str) -> Node:
    rest = tuple(other for other in transaction.nodes[id].supersedes if other != rival)
    return transaction.change(
        id, status="active", superseded_by="", contradicts=(), supersedes=rest
    )
