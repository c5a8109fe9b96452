"""The vault's nodes, with their whole front matter."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from total_recall.core.text.digest import digest
from total_recall.core.text.front_matter import MAX_KILOBYTES, plain_key
from total_recall.core.text.storable import storable_values
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import Record
from total_recall.store.admission.admit import reconsider, transaction_for
from total_recall.store.admission.conflicts import conflicts_of
from total_recall.store.admission.planned_vault import PlannedVault
from total_recall.store.admission.transaction import VaultTransaction, united
from total_recall.store.export_format import text_in
from total_recall.store.kinds.kind import Arrival, Change
from total_recall.store.kinds.settlements import reconcile
from total_recall.store.vault.node import Node
from total_recall.store.vault.reading import MAX_BYTES, node_from
from total_recall.store.vault.store import Vault
from total_recall.store.vault.writing import front_matter_of

_LONGEST_ID_BYTES = 200


def read(workspace: Workspace) -> Iterator[Record]:
    return map(_record, Vault(workspace).nodes(whole=True))


def checked(record: Record, workspace: Workspace) -> Record:
    values = record.get("front_matter")
    if not isinstance(values, dict):
        raise ValueError('its "front_matter" is not an object')
    node = _node(record | {"front_matter": storable_values(values)}, workspace)
    if len(node.id.encode()) > _LONGEST_ID_BYTES:
        raise ValueError('its "id" is too long for the name of a file')
    if len(str(values)) > MAX_KILOBYTES * 1000 or len(node.body.encode()) > MAX_BYTES:
        raise ValueError("it is too large for a node")
    return _record(node)


def write(arrival: Arrival, changes: Sequence[Change]) -> None:
    workspace, plan = arrival.workspace, arrival.plan
    transaction = transaction_for(workspace, plan)
    arrived = []
    before = dict(transaction.planned.nodes)
    for ours, theirs, is_contested, *_ in changes:
        old = transaction.planned.nodes.get(ours["id"]) if ours else None
        new = _node(theirs, workspace) if theirs else None
        if old and new and is_contested:
            arrived += _settle(transaction, plan, old, new)
        elif old and new:
            arrived.append(_change_into(transaction, plan, new))
        elif old:
            plan.delete(old.path)
            transaction.planned.put(replace(old, status="deprecated"))
        elif new and transaction.free_id(new) == new.id and not arrival.blocks(new.body):
            arrived.append(transaction.add(plan, new))
    arrived += reconcile(transaction, plan, before, _their_versions(arrival, before))
    _check_conflicts(arrival, transaction, arrived)


def _their_versions(arrival: Arrival, ours: Mapping[str, Node]) -> dict[str, Node]:
    """Of the nodes to which the other side gives another status."""
    return {
        record["id"]: _node(record, arrival.workspace)
        for record in arrival.theirs.of_kind("node")
        if record["id"] in ours
        and record["front_matter"].get("status") != ours[record["id"]].status
    }


def _settle(transaction: VaultTransaction, plan: Plan, ours: Node, theirs: Node) -> list[Node]:
    """Both sides changed a node, or gave one id to two. Returns what has arrived."""
    if (ours.text, ours.scope) == (theirs.text, theirs.scope):
        later = max(ours, theirs, key=lambda node: (node.updated, not node.is_active))
        trusted = max(later, ours, theirs, key=lambda node: (node.is_protected, node.is_approved))
        kept: dict[str, Any] = {
            key: getattr(trusted, key) for key in ("origin", "verified", "priority", "immutable")
        } | {
            key: united(getattr(ours, key), *getattr(theirs, key))
            for key in ("tags", "sources", "supersedes", "related")
        }
        front_matter = {**theirs.front_matter, **ours.front_matter}
        return [_change_into(transaction, plan, replace(later, front_matter=front_matter, **kept))]
    id = f"{theirs.id}-{digest(theirs.text, *theirs.scope, length=6)}"
    copy = replace(theirs, id=id, path=theirs.path.with_name(f"{id}.md"))
    if transaction.free_id(copy) != id:
        return []
    if copy.is_active and (ours.created, ours.scope) == (theirs.created, theirs.scope):
        copy = replace(copy, status="draft", contradicts=(ours.id,))
        transaction.inbox.open(plan, id, ours.id, "edited in two places", 1.0, False)
    return [transaction.add(plan, copy)]


def _change_into(transaction: VaultTransaction, plan: Plan, node: Node) -> Node:
    """Its file stays where it is, with the user's comments."""
    names = (field.name for field in fields(Node) if field.name not in ("id", "path"))
    return transaction.change(plan, node.id, **{name: getattr(node, name) for name in names})


def _check_conflicts(arrival: Arrival, transaction: VaultTransaction, arrived: list[Node]) -> None:
    """Nodes that were in force together on the other side have been judged there."""
    theirs = {
        (record["id"], record["body"])
        for record in arrival.theirs.of_kind("node")
        if record["front_matter"].get("status") == "active"
    }
    unmet = PlannedVault(
        node for node in transaction.planned.nodes.values() if (node.id, node.body) not in theirs
    )
    accepted = transaction.inbox.accepted()
    for id in (node.id for node in arrived):
        node = transaction.planned.nodes[id]
        if node.is_active and any(conflicts_of(node, unmet, transaction.similarity, accepted)):
            reconsider(transaction, arrival.plan, node)


def _record(node: Node) -> Record:
    values = front_matter_of(node)
    return {"kind": "node", "id": node.id, "front_matter": _as_written(values), "body": node.body}


def _node(record: Record, workspace: Workspace) -> Node:
    written = _as_written(record["front_matter"]) | {"slug": record["id"]}
    values = {plain_key(key): value for key, value in written.items()}
    values.setdefault("x_origin", "external")
    node = node_from(values, text_in(record, "body"), Path(), "note.md", workspace.now())
    return replace(node, path=workspace.paths.vault / node.category / f"{node.id}.md")


def _as_written(value: Any) -> Any:
    """Scalars as the vault reads them, so that a node is the same record on every machine."""
    if isinstance(value, Mapping):
        return {str(key): _as_written(item) for key, item in value.items() if item is not None}
    if isinstance(value, list | tuple):
        return [_as_written(item) for item in value]
    if isinstance(value, float):
        return f"{value:.10g}"
    return str(value).lower() if isinstance(value, int) else value
