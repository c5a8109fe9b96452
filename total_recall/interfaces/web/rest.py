"""The REST routes. Their docstrings are their descriptions in the OpenAPI document."""

import json
import time
from collections import Counter
from collections.abc import Sequence
from typing import Annotated, Any, TypeVar
from urllib.parse import quote

from fastapi import APIRouter, Depends, Path, Query, Request
from fastapi.responses import JSONResponse

from total_recall.core.errors import BadUsage
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record
from total_recall.interfaces.web import nodes, shapes
from total_recall.interfaces.web.refusals import Refusal
from total_recall.interfaces.web.site import Opened, ThisSite, Visitor
from total_recall.llm.embed.embedder import load_embedder
from total_recall.ops.nodes import status_of
from total_recall.ops.recall import filters_for
from total_recall.store import topics
from total_recall.store.document import Hit
from total_recall.store.search.vectors import vector_file
from total_recall.store.vault.node import CATEGORIES, title_of
from total_recall.store.vault.store import Vault

Item = TypeVar("Item")
Slug = Annotated[str, Path(min_length=1, max_length=200, pattern=shapes.NO_NUL)]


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
    found = nodes.for_everyone(Vault(workspace).nodes()).values()
    counts = Counter(node.category for node in found)
    categories = {name: counts[name] for name in CATEGORIES}
    return Answer({"totalNodes": len(found), "categories": categories})


@router.get("/api/nodes", response_model=shapes.Nodes)
def list_nodes(workspace: Opened, wanted: Annotated[shapes.NodeFilters, Query()]) -> Answer:
    """A page of nodes, in the order of their slugs."""
    found = [
        node
        for _, node in sorted(nodes.for_everyone(Vault(workspace).nodes()).items())
        if wanted.category in (None, node.category)
        and wanted.status in (None, node.status, status_of(node))
        and wanted.priority in (None, node.priority)
    ]
    page, place = _page(found, wanted)
    return Answer(place | {"nodes": list(map(nodes.shown, page))})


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
    node, is_new = nodes.save(workspace, given, token.name)
    place = {"Location": f"/api/nodes/{quote(node.id)}"}
    return Answer(nodes.shown(node), 201 if is_new else 200, place if is_new else None)


@router.get("/api/nodes/{slug}", response_model=shapes.NodeOut)
def get_node(workspace: Opened, slug: Slug) -> Answer:
    """One node, of any status."""
    return Answer(nodes.shown(nodes.named(Vault(workspace).nodes(), slug)))


@router.delete("/api/nodes/{slug}", response_model=shapes.NodeOut)
def archive_node(workspace: Opened, slug: Slug) -> Answer:
    """Archive a node that is not the user's. Its file stays, and no search finds it."""
    return Answer(nodes.shown(nodes.archive(workspace, slug)))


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
