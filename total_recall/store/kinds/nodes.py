"""The vault's nodes, with their whole front matter.

Two machines that settled one conflict differently must not retire both of its nodes.
"""

import re
from collections.abc import Collection, Container, Iterator, Mapping, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from total_recall.core import limits
from total_recall.core.text.display import FORGOTTEN, digest
from total_recall.core.text.front_matter import plain_key, split, with_values
from total_recall.core.text.redact import storable_values
from total_recall.core.text.values import united
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import Record
from total_recall.store.document import Document
from total_recall.store.export_format import text_in
from total_recall.store.kinds.files import walk_prose
from total_recall.store.kinds.kind import (
    LABELS,
    Arrival,
    Change,
    IndexedFile,
    Item,
    Kind,
    Move,
    Walk,
)
from total_recall.store.vault.admission import VaultTransaction
from total_recall.store.vault.conflicts import PlannedVault, conflicts_of, rank
from total_recall.store.vault.node import UNDATED, Node, as_slug, title_of, without_wikilinks
from total_recall.store.vault.node_file import (
    InvalidNode,
    change_node,
    front_matter_of,
    node_from,
    read_node,
    unclear_values,
)
from total_recall.store.vault.store import Vault, dump_node

ById = Mapping[str, Node]

_LINKS = ("supersedes", "superseded_by", "contradicts", "related", "x_sources")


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


class Nodes(Kind):
    is_removable = True

    def index(self, workspace: Workspace, path: Path, indexed: IndexedFile) -> str:
        """It saves the whole node, so that the vault need not parse the file again."""
        try:
            node = read_node(workspace.paths.vault, str(path.relative_to(workspace.paths.vault)))
        except InvalidNode as error:
            workspace.warn(f"left out of the index: {error}")
            indexed.replace(())
            return ""
        for doubt in unclear_values(node)[:1]:
            workspace.warn(doubt)
        document = Document(
            id=node.id,
            kind="node",
            text=node.text,
            file=workspace.paths.show(path),
            time=int(node.updated.timestamp()),
            origin=node.origin,
            project=node.project,
            importance=10 if node.is_invariant else node.importance * 2,
            type=node.category,
            tags=node.tags,
            sources=node.sources,
            status=node.status,
            replaced_by=node.superseded_by,
            audience=tuple(sorted(node.scope.audience)),
        )
        indexed.replace([document])
        return dump_node(node)

    def read(self, workspace: Workspace, skipped: Container[str] = ()) -> Iterator[Record]:
        return map(_record, Vault(workspace).nodes(whole=True))

    def checked(self, record: Record, workspace: Workspace) -> Record:
        values = record.get("front_matter")
        if not isinstance(values, dict):
            raise ValueError('its "front_matter" is not an object')
        node = _node(record | {"front_matter": storable_values(values)}, workspace)
        if len(node.id.encode()) > limits.NODE_ID_BYTES:
            raise ValueError('its "id" is too long for the name of a file')
        if (
            len(str(values)) > limits.FRONT_MATTER_KILOBYTES * 1000
            or len(node.body.encode()) > limits.NODE_FILE_BYTES
        ):
            raise ValueError("it is too large for a node")
        return _record(node)

    def write(self, arrival: Arrival, changes: Sequence[Change]) -> None:
        transaction = VaultTransaction(arrival.workspace, arrival.plan)
        arrived, before = [], dict(transaction.nodes)
        for ours, theirs, is_contested, *_ in changes:
            old = transaction.nodes.get(ours["id"]) if ours else None
            new = _node(theirs, arrival.workspace) if theirs else None
            if old and new and is_contested:
                arrived += _settle(transaction, old, new)
            elif old and new:
                arrived.append(_change_into(transaction, new))
            elif old:
                arrival.plan.delete(old.path)
                transaction.planned.put(replace(old, status="deprecated"))
            elif new and transaction.free_id(new) == new.id and not arrival.blocks(new.body):
                arrived.append(transaction.add(new))
        arrived += reconcile(transaction, before, _their_versions(arrival, before))
        _check_conflicts(arrival, transaction, arrived)

    def walk_file(self, walk: Walk, path: Path, text: str) -> str | None:
        name = str(path.relative_to(walk.workspace.paths.vault))
        try:
            document = split(text)
            values = document.values()
            rest = _walk_node(walk, values, document.body, name)
        except ValueError:
            return walk_prose(walk, text, name)
        if rest is None:
            return None
        changes = {key: value for key, value in rest[0].items() if values.get(key) != value}
        document = with_values(document, changes) if changes else document
        return "".join(document._replace(body=rest[1]))

    def walk_record(self, walk: Walk, record: Record) -> Record | None:
        values = record["front_matter"] | {"slug": str(record["id"])}
        if (rest := _walk_node(walk, values, record["body"], "note.md")) is None:
            return None
        kept = {key: value for key, value in rest[0].items() if value is not None}
        return record | {"front_matter": kept, "body": rest[1]}

    def move(self, workspace: Workspace, plan: Plan, move: Move) -> None:
        for node in Vault(workspace).nodes():
            if node.project == move.former and move.chooses(node.id):
                change_node(plan, node, project=move.current)


def _walk_node(walk: Walk, values: Record, body: str, name: str) -> tuple[Record, str] | None:
    node = node_from(storable_values(values), body, Path(), name, UNDATED)
    # As it is written, since a secret that was typed into it can be forgotten too.
    written = body.strip()
    has_own_title = node.text != node.body.strip()
    text = f"{node.title}\n\n{written}".strip() if has_own_title else written
    said = node.created.timestamp()
    item = Item(node.id, "node", text, node.sources, node.project, origin=node.origin, time=said)
    if (rest := walk.visit(item)) is None or (walk.is_copy and node.id in walk.nodes):
        return None
    values = {key: _walk_value(walk, key, value) for key, value in values.items()}
    if rest != text:
        title, _, words = rest.partition("\n\n") if has_own_title else ("", "", rest)
        words = re.sub(rf"^(?:\s*{re.escape(FORGOTTEN)})+\s*", "", words)  # it is the title
        body = body.replace(written, words)
        if "title" in values and title not in ("", FORGOTTEN):
            values["title"] = title
        elif "title" in values:
            title = title_of(words)
            values |= {"title": title, "x_auto_title": digest(title, length=6)}
    return values, without_wikilinks(walk.nodes, body) or ""


def _walk_value(walk: Walk, key: str, value: Any) -> Any:
    if key in _LINKS:
        return _without_links(walk.nodes, value)
    is_label = key.startswith("x_") and isinstance(value, str) and " " not in value
    return value if is_label or key in (*LABELS, "subject", "object") else walk.value(value)


def _without_links(gone: Collection[str], value: Any) -> Any:
    if isinstance(value, list):
        return [rest for item in value if (rest := _without_links(gone, item)) not in (None, [])]
    kept = [id for id in str(value).split(",") if as_slug(id) not in gone]
    return value if len(kept) == len(str(value).split(",")) else ",".join(kept) or None


def _their_versions(arrival: Arrival, ours: Mapping[str, Node]) -> dict[str, Node]:
    """Of the nodes to which the other side gives another status."""
    return {
        record["id"]: _node(record, arrival.workspace)
        for record in arrival.theirs.of_kind("node")
        if record["id"] in ours
        and record["front_matter"].get("status") != ours[record["id"]].status
    }


def _settle(transaction: VaultTransaction, ours: Node, theirs: Node) -> list[Node]:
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
        return [_change_into(transaction, replace(later, front_matter=front_matter, **kept))]
    id = f"{theirs.id}-{digest(theirs.text, *theirs.scope, length=6)}"
    copy = replace(theirs, id=id, path=theirs.path.with_name(f"{id}.md"))
    if transaction.free_id(copy) != id:
        return []
    if copy.is_active and (ours.created, ours.scope) == (theirs.created, theirs.scope):
        copy = replace(copy, status="draft", contradicts=(ours.id,))
        transaction.open_case(id, ours.id, "edited in two places")
    return [transaction.add(copy)]


def _change_into(transaction: VaultTransaction, node: Node) -> Node:
    """Its file stays where it is, with the user's comments."""
    names = (field.name for field in fields(Node) if field.name not in ("id", "path"))
    return transaction.change(node.id, **{name: getattr(node, name) for name in names})


def _check_conflicts(arrival: Arrival, transaction: VaultTransaction, arrived: list[Node]) -> None:
    """Nodes that were in force together on the other side have been judged there."""
    theirs = {
        (record["id"], record["body"])
        for record in arrival.theirs.of_kind("node")
        if record["front_matter"].get("status") == "active"
    }
    unmet = PlannedVault(
        node for node in transaction.nodes.values() if (node.id, node.body) not in theirs
    )
    accepted = transaction.inbox.accepted()
    for id in (node.id for node in arrived):
        node = transaction.nodes[id]
        if node.is_active and any(conflicts_of(node, unmet, transaction.similarity, accepted)):
            transaction.reconsider(node)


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
