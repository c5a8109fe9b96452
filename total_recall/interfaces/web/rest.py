"""The REST routes. Their docstrings are their descriptions in the OpenAPI document.

A token writes as an agent, whose words never become the user's unseen.
"""

import json
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Annotated, Any, TypeVar
from urllib.parse import quote

from fastapi import APIRouter, Depends, Path, Query, Request
from fastapi.responses import JSONResponse

from total_recall.core.errors import BadUsage, naming
from total_recall.core.text.display import digest, without_context
from total_recall.core.text.front_matter import BadYaml, render, split
from total_recall.core.text.redact import storable, storable_values
from total_recall.core.text.values import number
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record
from total_recall.interfaces.web import shapes
from total_recall.interfaces.web.site import Opened, Refusal, ThisSite, Visitor
from total_recall.llm.embedder import load_embedder
from total_recall.ops.caller import Caller, Visible
from total_recall.ops.nodes import (
    ARCHIVED,
    WRITER,
    archive_as_agent,
    edit_node,
    status_of,
    store_node,
)
from total_recall.ops.recall import filters_for
from total_recall.store import topics
from total_recall.store.document import Hit
from total_recall.store.search.meaning import vector_file
from total_recall.store.vault.admission import changing_vault, cleaned
from total_recall.store.vault.node import CATEGORIES, Node, Scope, as_slug, title_of
from total_recall.store.vault.node_file import front_matter_of, node_from
from total_recall.store.vault.store import Vault

_LONGEST_SLUG = 60
_EDITABLE = (
    *("body", "title", "category", "status", "priority", "confidence", "importance", "modality"),
    *("tags", "related", "routes_to_skills", "half_life_days", "origin"),
)

Item = TypeVar("Item")
Slug = Annotated[str, Path(min_length=1, max_length=200, pattern=shapes.NO_NUL)]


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


def save(workspace: Workspace, given: shapes.NodeIn, writer: str) -> tuple[Node, bool]:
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


def _candidate(workspace: Workspace, given: shapes.NodeIn, old: Node | None, writer: str) -> Node:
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


def _body(given: shapes.NodeIn, old: Node | None) -> str:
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


def _changes_standing(given: shapes.NodeIn, old: Node) -> bool:
    sent = given.model_dump(exclude_none=True, include=set(_EDITABLE) - {"body", "title"})
    sent = {name: tuple(value) if type(value) is list else value for name, value in sent.items()}
    return any(value != getattr(old, name) for name, value in sent.items())


class Answer(JSONResponse):
    """The shapes describe an answer without checking it: a hand-made file may hold anything."""

    def render(self, content: Any) -> bytes:
        return json.dumps(content, ensure_ascii=False, default=str).encode(errors="replace")


async def _require_json(request: Request) -> None:
    kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if request.method == "POST" and kind != "application/json":
        raise Refusal(415, "send application/json", "Content-Type")


router = APIRouter(
    dependencies=[Depends(_require_json)],
    responses={
        "4XX": {"model": shapes.Error, "description": "Refused. Nothing was changed."},
        503: {"model": shapes.Error, "description": "The settings or the files cannot be read."},
    },
    generate_unique_id_function=lambda route: route.name,
)


@router.head("/health", include_in_schema=False)  # as monitors ask
@router.get("/health", response_model=shapes.Health, openapi_extra={"security": []})
def health(request: Request, site: ThisSite) -> Answer:
    """Whether the server is up. It alone needs no token."""
    told = {"status": "healthy", "uptime": int(time.monotonic() - site.started)}
    if not hasattr(request.state, "token"):
        return Answer(told | {"model": None, "embeddings": None})
    workspace = site.open()
    recall = workspace.settings.recall
    embedder = None if recall.mode == "keyword" else load_embedder(workspace)
    if embedder is None:
        return Answer(told | {"model": None, "embeddings": 0})
    model = recall.embedding_provider.name or recall.embedding_model
    stored = len(vector_file(workspace, embedder.identity).rows())
    return Answer(told | {"model": model, "embeddings": stored})


@router.get("/api/vault/status", response_model=shapes.VaultStatus)
def vault_status(workspace: Opened) -> Answer:
    """How many nodes there are, of every status."""
    found = for_everyone(Vault(workspace).nodes()).values()
    counts = Counter(node.category for node in found)
    categories = {name: counts[name] for name in CATEGORIES}
    return Answer({"totalNodes": len(found), "categories": categories})


@router.get("/api/nodes", response_model=shapes.Nodes)
def list_nodes(workspace: Opened, wanted: Annotated[shapes.NodeFilters, Query()]) -> Answer:
    """A page of nodes, in the order of their slugs."""
    found = [
        node
        for _, node in sorted(for_everyone(Vault(workspace).nodes()).items())
        if wanted.category in (None, node.category)
        and wanted.status in (None, node.status, status_of(node))
        and wanted.priority in (None, node.priority)
    ]
    page, place = _page(found, wanted)
    return Answer(place | {"nodes": list(map(shown, page))})


@router.post(
    "/api/nodes",
    response_model=shapes.NodeOut,
    response_description="Updated, or known already, perhaps under another slug.",
    responses={201: {"model": shapes.NodeOut, "description": "Stored."}},
)
def save_node(workspace: Opened, token: Visitor, given: shapes.NodeIn) -> Answer:
    """Create a node, or update the one that has this slug.

    It is stored as an agent's words, so it is never a rule. One that contradicts or would replace
    a node of the user's comes back as a draft, and waits for them.
    """
    node, is_new = save(workspace, given, token.name)
    place = {"Location": f"/api/nodes/{quote(node.id)}"}
    return Answer(shown(node), 201 if is_new else 200, place if is_new else None)


@router.get("/api/nodes/{slug}", response_model=shapes.NodeOut)
def get_node(workspace: Opened, slug: Slug) -> Answer:
    """One node, of any status."""
    return Answer(shown(named(Vault(workspace).nodes(), slug)))


@router.delete("/api/nodes/{slug}", response_model=shapes.NodeOut)
def archive_node(workspace: Opened, slug: Slug) -> Answer:
    """Archive a node that is not the user's. Its file stays, and no search finds it."""
    with changing_vault(workspace) as vault, naming("slug"):
        node = archive_as_agent(vault, named(vault.nodes.values(), slug))
    return Answer(shown(node))


@router.post("/api/search", response_model=shapes.Results)
def search(site: ThisSite, given: shapes.Search) -> Answer:
    """Search nodes, notes and messages, by words and by meaning. A read-only token may."""
    workspace = site.open()
    project = None if given.project is None else workspace.project_of(given.project)
    filters = filters_for(workspace, project, kinds=given.kinds, audience=())
    hits = site.recaller.recall(given.query, filters, given.top_k)
    results = [_result(workspace, hit) for hit in hits]
    return Answer({"query": given.query, "top_k": given.top_k, "results": results})


@router.get("/api/research/queue", response_model=shapes.Topics)
def list_topics(workspace: Opened, paging: Annotated[shapes.Paging, Query()]) -> Answer:
    """A page of the research agenda, the next topic first."""
    page, place = _page(topics.list_topics(workspace), paging)
    return Answer(place | {"items": [item.to_record() for item in page]})


@router.post("/api/research/queue", response_model=shapes.Topic, status_code=201)
def add_topic(workspace: Opened, given: shapes.TopicIn) -> Answer:
    """Add a topic to the agenda. One that is there already is queued again."""
    try:
        item = topics.add_topic(workspace, given.topic, given.priority, given.notes or "")
    except BadUsage as error:
        field, _, cause = str(error).partition(" ")
        raise Refusal(409, f"it {cause}", field) from None
    return Answer(item.to_record(), 201)


def _page(items: Sequence[Item], paging: shapes.Paging) -> tuple[Sequence[Item], Record]:
    place = {"total": len(items), "limit": paging.limit, "offset": paging.offset}
    return items[paging.offset : paging.offset + paging.limit], place


def _result(workspace: Workspace, hit: Hit) -> Record:
    found = hit.document
    node = Vault(workspace).indexed_as(found.file) if found.kind == "node" else None
    title = node.title if node else title_of(found.text)
    return hit.to_record() | {"slug": node and node.id, "title": title}
