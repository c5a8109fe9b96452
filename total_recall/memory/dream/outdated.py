"""Nodes that the user has since contradicted in conversation."""

from collections.abc import Iterable

from total_recall.memory.dream.memory import Memory
from total_recall.store.admission.admit import VaultTransaction
from total_recall.store.notes.note import Note
from total_recall.store.vault.node import Node


def find_outdated(nodes: Iterable[Node], memory: Memory) -> dict[str, Note]:
    """The id of each node whose note was replaced, with the user's note that did it."""
    current = {note.id: note for note in memory.current if note.origin == "user"}
    return {
        node.id: current[later]
        for node in nodes
        for source in node.sources
        if (later := memory.successors.get(source, "")) in current
        and (node.is_active or node.superseded_by == later)
        and later not in node.sources
    }


def retire_outdated(vault: VaultTransaction, memory: Memory) -> None:
    """A rule stays in force until the user approves what replaces it."""
    unprotected = [one for one in vault.nodes.values() if one.is_active and not one.is_protected]
    for id, note in find_outdated(unprotected, memory).items():
        vault.retire(id, status="superseded", superseded_by=note.id)
