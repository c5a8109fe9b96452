"""Nodes as REST takes and gives them. A token writes as an agent."""

from collections.abc import Iterable
from dataclasses import replace

from total_recall.core.errors import naming
from total_recall.core.text.digest import digest
from total_recall.core.text.front_matter import render, split
from total_recall.core.text.markers import without_context
from total_recall.core.text.plain_yaml import BadYaml
from total_recall.core.text.storable import storable, storable_values
from total_recall.core.text.values import number
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record
from total_recall.interfaces.web.refusals import Refusal
from total_recall.interfaces.web.shapes import NodeIn
from total_recall.ops.caller import Caller, Visible
from total_recall.ops.nodes import ARCHIVED, WRITER, archive_node, edit_node, status_of, store_node
from total_recall.store.admission.admit import changing_vault
from total_recall.store.admission.candidates import cleaned
from total_recall.store.vault.node import Node, Scope
from total_recall.store.vault.reading import node_from
from total_recall.store.vault.slugs import as_slug
from total_recall.store.vault.writing import front_matter_of

_LONGEST_SLUG = 60
_EDITABLE = (
    *("body", "title", "category", "status", "priority", "confidence", "importance", "modality"),
    *("tags", "related", "routes_to_skills", "half_life_days", "origin"),
)


def for_everyone(nodes: Iterable[Node]) -> dict[str, Node]:
    """A request names no team, agent, user or task, so it sees no node that is kept for one."""
    return Visible(nodes, Scope()).nodes


def named(nodes: Iterable[Node], slug: str) -> Node:
    if node := _lookup(nodes, slug):
        return node
    raise Refusal(404, "no node has it; GET /api/nodes lists them", "slug")


def shown(node: Node) -> Record:
    values = {key: value for key, value in front_matter_of(node).items() if key != "x_auto_title"}
    # A file's scalars are read as text.
    for key, count in (("source", "evidence_count"), ("decay", "access_count")):
        if isinstance(values[key], dict) and count in values[key]:
            values[key] = values[key] | {count: int(number(values[key][count], 0, 10**6, 0))}
    return values | {"x_verified": node.is_approved, "status": status_of(node), "body": node.body}


def archive(workspace: Workspace, slug: str) -> Node:
    with changing_vault(workspace) as vault, naming("slug"):
        return archive_node(vault, named(vault.nodes.values(), slug))


def save(workspace: Workspace, given: NodeIn, writer: str) -> tuple[Node, bool]:
    """The node as it is stored, and whether it is new."""
    with changing_vault(workspace) as vault:
        old = _lookup(vault.nodes.values(), given.slug or "")
        node = _candidate(workspace, given, old, writer)
        _as_read(front_matter_of(node))  # links may have grown on becoming slugs
        with naming("x_project"):
            Caller(workspace, given.x_project or node.project).require_storing()
        others = for_everyone(vault.nodes.values()).keys() - {node.id}
        replacing = tuple(id for id in map(as_slug, given.supersedes or ()) if id in others)
        if old is None:
            node = store_node(vault, replace(node, supersedes=replacing * node.is_active)).node
        elif old.is_approved and node.text == old.text and not _changes_standing(given, old):
            node = old
        else:
            with naming("slug"):
                node = edit_node(vault, old, node, by="agent", replacing=replacing).node
        return node, not node.path.exists()


def _lookup(nodes: Iterable[Node], slug: str) -> Node | None:
    visible = for_everyone(nodes)
    return visible.get(as_slug(slug)) or visible.get(_fitting(slug))


def _fitting(slug: str) -> str:
    """Two long slugs that begin alike stay two."""
    id = as_slug(storable(slug))
    return id if len(id) <= _LONGEST_SLUG else as_slug(f"{id[:50]} {digest(id, length=8)}")


def _candidate(workspace: Workspace, given: NodeIn, old: Node | None, writer: str) -> Node:
    """What was sent, over what is stored, read as a file would be."""
    sent = given.model_dump(exclude_none=True, exclude={"body", "content", "supersedes"})
    values = _inherited(old) | sent | {WRITER: writer}
    if given.status:
        values[ARCHIVED] = given.status == "archived"
    if given.title or _is_title_only(old):
        values.pop("x_auto_title", None)  # or it would follow the body
    now = workspace.now()
    safe = storable_values(_as_read(values))  # before a link becomes a slug, in lower case
    node = node_from(safe, _body(given, old), workspace.paths.vault, "", now)
    is_outside = node.origin == "external" or (old is not None and old.origin == "external")
    node = replace(
        node,
        id=old.id if old else _fitting(given.slug or ""),
        origin="external" if is_outside else "agent",
        verified=False,
        project=old.project if old else node.project,
        created=now,
        updated=now,
        front_matter={key: value for key, value in values.items() if value},
    )
    return cleaned(node, now)


def _body(given: NodeIn, old: Node | None) -> str:
    """SSSS lets a title say it all. It then stands in the body as a heading."""
    if body := given.body or given.content:
        return without_context(body)
    if given.title and given.title.strip() and (old is None or _is_title_only(old)):
        return f"# {given.title}"
    return old.body if old else ""


def _is_title_only(node: Node | None) -> bool:
    return node is not None and node.body == f"# {node.title}"


def _inherited(old: Node | None) -> Record:
    """A proposal takes over nothing that says who vouches for the user's node."""
    stored = front_matter_of(old) if old else {}
    if old and old.is_approved:
        return {key: stored[key] for key in (*_EDITABLE, "x_auto_title") if key in stored}
    return stored | {"x_origin": None}


def _as_read(values: Record) -> Record:
    try:
        return split(render(values, "")).values()
    except BadYaml as error:
        longest = max(values, key=lambda key: len(str(values[key])))
        raise Refusal(409, f"it is too long for a node's front matter ({error})", longest) from None


def _changes_standing(given: NodeIn, old: Node) -> bool:
    sent = given.model_dump(exclude_none=True, include=set(_EDITABLE) - {"body", "title"})
    sent = {name: tuple(value) if type(value) is list else value for name, value in sent.items()}
    return any(value != getattr(old, name) for name, value in sent.items())
