"""Turns the rows of learned-facts.json into nodes, and back."""

from collections.abc import Iterable, Sequence

from total_recall.core.clock import parse_time, stamp
from total_recall.core.errors import BadUsage
from total_recall.core.text.sameness import normal_form
from total_recall.core.text.storable import storable_values
from total_recall.core.text.values import number, strings
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import Record
from total_recall.store.admission.admit import VaultTransaction
from total_recall.store.vault.facts_file import fact_of
from total_recall.store.vault.node import UNDATED, Node

# Marks a node as a learned fact, and says who learned it.
_LEARNED_BY = "x_learned_by"
_CONFIDENCE = 0.8


class FactNodes:
    def __init__(self, workspace: Workspace, plan: Plan) -> None:
        self._workspace = workspace
        self._transaction = VaultTransaction(workspace, plan)

    def admit(self, row: Record) -> bool:
        """Any program can write to the file, so whatever a row claims, it is outside text."""
        candidate = Node(
            body=fact_of(row),
            origin="external",
            confidence=number(row.get("confidence"), 0, 1, _CONFIDENCE),
            tags=tuple(strings(row.get("tags"))),
            sources=tuple(strings(row.get("sources"))),
            created=parse_time(row.get("learned_at")) or UNDATED,
            front_matter={_LEARNED_BY: str(row.get("source") or "unknown")[:100]},
        )
        try:
            self._transaction.admit(candidate)
        except BadUsage as error:
            self._workspace.warn(f"a learned fact stays out of the vault: {error}")
            return False
        return True

    def retire(self, rows: Sequence[Record]) -> None:
        for node in _learned(self._transaction.nodes.values()):
            if _row(node) in rows:
                self._transaction.retire(node.id, status="deprecated")

    def rows(self, earlier: Sequence[Record] = ()) -> list[Record]:
        """Keys that other programs gave a row in `earlier` are kept."""
        extras = {normal_form(fact_of(row)): row for row in map(storable_values, earlier)}
        return [
            extras.get(normal_form(row["fact"]), {}) | row
            for row in as_rows(self._transaction.nodes.values())
        ]


def as_rows(nodes: Iterable[Node]) -> list[Record]:
    """Oldest first."""
    return list(map(_row, _learned(nodes)))


def _learned(nodes: Iterable[Node]) -> list[Node]:
    found = (node for node in nodes if node.is_active and _LEARNED_BY in node.front_matter)
    return sorted(found, key=lambda node: (node.created, node.id))


def _row(node: Node) -> Record:
    return {
        "fact": node.body,
        # Once the user has approved a fact, it is no longer ours to prune.
        "source": "user" if node.is_approved else node.front_matter[_LEARNED_BY],
        "confidence": node.confidence,
        "learned_at": stamp(node.created),
        "tags": list(node.tags),
    }
