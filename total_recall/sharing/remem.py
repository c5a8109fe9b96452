"""Reads remem-mcp's exports: a row a line, or one document of version 1 or 2."""

import contextlib
import json
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from total_recall.core.clock import parse_time
from total_recall.core.errors import BadUsage
from total_recall.core.origin import Origin
from total_recall.core.text.display import digest
from total_recall.core.text.redact import redact_id, storable
from total_recall.core.text.values import strings
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.projects import GLOBAL
from total_recall.core.workspace.records import Record, parse_record, read_records
from total_recall.store.erase.erasures import reach_again
from total_recall.store.erase.inventory import Inventory
from total_recall.store.export_format import parse_lines, text_in
from total_recall.store.kinds.kind import Item
from total_recall.store.messages import Archive, Message
from total_recall.store.vault.admission import VaultTransaction, cleaned
from total_recall.store.vault.node import UNDATED, Node, new_slug, title_of
from total_recall.store.vault.tombstones import Rejection

_FOLDER = ".remem-mcp"
_THEIR_ID = "x_remem_id"
_CATEGORIES = {"decision": "decisions", "error": "anti-patterns"}

Rows = list[tuple[str, Any]]


class Export(NamedTuple):
    path: Path
    captures: Rows
    messages: Rows
    origin: Origin


def read_export(path: Path, text: str, first: Record, problems: list[str]) -> Export | None:
    """None for a file in another format. `first` is its first line that is an object."""
    document = parse_record(text) or {}
    if isinstance(document.get("captures"), list):
        if str(document.get("version", 1)) not in ("1", "2"):
            raise BadUsage(f"{path} has version {document['version']}; we read versions 1 and 2")
        is_shared = path.parent.name == _FOLDER or path.name.startswith("memory-export")
        captures, messages = (_rows(path, document, key) for key in ("captures", "messages"))
        return Export(path, captures, messages, "external" if is_shared else "agent")
    if "content" not in first or "role" in first:
        return None
    return Export(path, list(parse_lines(path, text.split("\n"), problems)), [], "external")


def take_in(
    workspace: Workspace, export: Export, project: str | None, problems: list[str]
) -> Counter[str]:
    """Hold the "archive" and "vault" locks. Returns how many things of each kind are new."""
    if project is None:
        is_in_project = export.origin == "external" and export.path.parent.name == _FOLDER
        project = workspace.project_of(export.path.parent.parent) if is_in_project else GLOBAL
    nodes, withdrawn = _nodes(workspace, export, project, problems)
    messages = _messages(export, nodes, problems)
    plan = Plan()
    transaction = VaultTransaction(workspace, plan)
    known = {str(node.front_matter.get(_THEIR_ID)): node.id for node in transaction.nodes.values()}
    before, ids = len(transaction.nodes), dict(known)
    said: list[Message] = []
    for id, node in _unforgotten(workspace, nodes).items():
        if id not in known:
            outcome = transaction.admit(replace(node, sources=tuple(m.id for m in messages[id])))
            if outcome.action not in ("rejected", "empty"):
                ids[id] = outcome.node.id
                said += messages[id]
    for id in ids.keys() & {*nodes, *withdrawn}:
        stored = transaction.nodes[ids[id]]
        if stored.front_matter.get(_THEIR_ID) == id and not stored.is_approved:
            transaction.change(stored.id, **_standing(stored, nodes.get(id), ids))
    _reject(transaction, export)
    archived = Archive(workspace).add(plan, said)
    workspace.commit(plan)
    added = len(transaction.nodes) - before
    return +Counter(node=added, message=len(archived))


def _reject(transaction: VaultTransaction, export: Export) -> None:
    """A teammate's rejection binds nobody here."""
    for _, row in export.captures if export.origin == "agent" else ():
        if isinstance(row, dict) and _state(row) == "rejected":
            new = (
                text
                for text in strings(row.get("content"))
                if not transaction.tombstones.find(text)
            )
            transaction.tombstones.reject(transaction.plan, new, Rejection("agent"))


def _state(row: Record) -> str:
    return str(row.get("trust_state") or "").strip().lower()


def _standing(stored: Node, row: Node | None, ids: dict[str, str]) -> dict[str, Any]:
    """A later export may have deleted or replaced what an earlier one brought."""
    if row is None:
        return {"status": "deprecated"}
    if row.is_active:
        return {}
    successor = ids.get(row.front_matter.get("x_remem_superseded_by", ""), stored.superseded_by)
    return {"status": "superseded", "superseded_by": successor}


def _nodes(
    workspace: Workspace, export: Export, project: str, problems: list[str]
) -> tuple[dict[str, Node], set[str]]:
    """By their ids there, oldest first, and the ids of those that were deleted or rejected."""
    nodes, withdrawn = {}, set()
    for place, row in export.captures:
        try:
            id = str(_object(row).get("id") or digest(text_in(row, "content")))
            if row.get("deleted_at") or _state(row) == "rejected":
                withdrawn.add(id)
            elif id not in nodes or row.get("superseded_by"):
                nodes[id] = cleaned(_node(id, row, export.origin, project), workspace.now())
        except (ValueError, BadUsage) as error:
            problems.append(f"{place} was skipped: {error}")
    kept = (pair for pair in nodes.items() if pair[0] not in withdrawn)
    return dict(sorted(kept, key=lambda pair: pair[1].created)), withdrawn


def _node(id: str, row: Record, origin: Origin, project: str) -> Node:
    type, state = storable(str(row.get("type") or "")).strip().lower(), _state(row)
    extra = {
        _THEIR_ID: id,
        "x_remem_superseded_by": str(row.get("superseded_by") or ""),
        "x_remem_agent": row.get("agent_id"),
        "x_metadata": _unpacked(row.get("metadata")),
        "x_claimed_verified": state == "verified",
    }
    return Node(
        body=text_in(row, "content"),
        origin=origin,
        category=_CATEGORIES.get(type, "facts"),
        status="superseded" if state == "stale" or row.get("superseded_by") else "active",
        project=project,
        team=str(row.get("team_id") or ""),
        user=str(row.get("user_id") or ""),
        task=str(row.get("task_id") or ""),
        tags=tuple(strings([type, *strings(_unpacked(row.get("tags")))])),
        created=parse_time(row.get("created_at")) or UNDATED,
        front_matter={key: value for key, value in extra.items() if value},
    )


def _messages(
    export: Export, nodes: dict[str, Node], problems: list[str]
) -> dict[str, list[Message]]:
    """By the id of their capture. Nothing shows that the user wrote one, whatever its role."""
    messages = defaultdict(list)
    for place, row in export.messages:
        try:
            id, text = str(_object(row).get("capture_id")), storable(text_in(row, "content"))
        except ValueError as error:
            problems.append(f"{place} was skipped: {error}")
            continue
        if (node := nodes.get(id)) and text.strip():
            their_id = str(row.get("id") or row.get("seq") or "")
            message = Message(
                id=f"m-{digest('remem-mcp', id, their_id, text, length=14)}",
                host="remem-mcp",
                session=redact_id(id),
                message_id=redact_id(their_id),
                timestamp=parse_time(row.get("created_at")) or node.created,
                role="user" if row.get("role") == "user" else "assistant",
                name="",
                origin=export.origin,
                project=node.project,
                text=text,
            )
            messages[id].append(message)
    return messages


def _unforgotten(workspace: Workspace, nodes: dict[str, Node]) -> dict[str, Node]:
    erasures = read_records(workspace.paths.erasures)
    items = {
        id: Item(new_slug(title_of(node.body), ()), "node", node.text, project=node.project)
        for id, node in nodes.items()
    }
    reach = reach_again(Inventory(items.values()), erasures)
    gone = {*reach.removed, *reach.cut}
    return {id: node for id, node in nodes.items() if items[id] not in gone}


def _rows(path: Path, document: Record, key: str) -> Rows:
    rows = document[key] if isinstance(document.get(key), list) else []
    return [(f"{path}, entry {number} of {key}", row) for number, row in enumerate(rows, 1)]


def _object(row: object) -> Record:
    if not isinstance(row, dict):
        raise ValueError("it is not a JSON object")
    return row


def _unpacked(value: object) -> object:
    """JSON inside a string."""
    with contextlib.suppress(ValueError):
        return json.loads(value) if isinstance(value, str) else value
    return value
