"""Memory: search, the timeline, one memory, and the conversation behind it."""

import sqlite3
from collections import Counter
from typing import Literal

from fastapi import APIRouter
from starlette.responses import Response

from total_recall.core import limits
from total_recall.core.errors import naming
from total_recall.core.workspace.home import Workspace
from total_recall.interfaces.web.dashboard import browsing
from total_recall.interfaces.web.dashboard.filters import project_name
from total_recall.interfaces.web.dashboard.pages import Page, ThisVisit, Visit
from total_recall.interfaces.web.dashboard.trail import find_memory, trail_of
from total_recall.interfaces.web.refusals import Refusal
from total_recall.interfaces.web.site import ThisSite
from total_recall.ops.recall import filters_for
from total_recall.store.document import KINDS, Document, Filters, Kind
from total_recall.store.search import index
from total_recall.store.search.database import allowed_by
from total_recall.store.vault.node import Node
from total_recall.store.vault.store import Vault

router = APIRouter(prefix="/memory")

_ROWS = 25
_TURNS = 50
_SOURCES = 10
# Messages outnumber the rest by far, so the timeline shows them only when asked.
_LEARNED = tuple(kind for kind in KINDS if kind != "message")


@router.get("")
def memory(
    visit: ThisVisit,
    site: ThisSite,
    q: str = "",
    kind: Literal["", Kind] = "",
    project: str = "",
    until: str = "",
) -> Response:
    workspace, q, counts = visit.workspace, q.strip(), Counter[str]()
    filters = filters_for(workspace, project or None, kinds=[kind] if kind else (), until=until)
    if q:
        with naming("q"):
            page = visit.paged(
                site.search_for_page(workspace, q, filters, limits.DASHBOARD_HITS), _ROWS
            )
    else:
        page, counts = index.read(workspace, lambda db: _timeline(visit, db, filters))
    projects = index.read(workspace, browsing.projects, quiet=True)
    return visit.show(
        "memory",
        page=page,
        counts=counts,
        projects=_labelled([*projects, project]),
        most_hits=limits.DASHBOARD_HITS,
        q=q,
        kind=kind,
        project=project,
        until=until,
    )


@router.get("/item")
def item(visit: ThisVisit, id: str) -> Response:
    workspace = visit.workspace
    found = find_memory(workspace, id)
    trail, node = trail_of(workspace, found), node_of(workspace, found)
    cited = visit.paged(trail.messages, _SOURCES)
    return visit.show(
        "item",
        memory=found,
        node=node,
        trail=trail,
        cited=cited,
        excerpts=index.read(workspace, lambda db: browsing.excerpts(db, cited.rows)),
        others=visit.paged(trail.others, _SOURCES, "sources"),
        related={link: visit.paged(each, _SOURCES, link) for link, each in trail.related.items()},
        can_edit=found.kind in ("node", "observation"),
        can_verify=_can_verify(found, node, trail.related["citing"]),
    )


@router.get("/conversation")
def conversation(visit: ThisVisit, id: str, behind: str = "") -> Response:
    """It opens at the message `id`, and marks those that the memory `behind` rests on."""
    workspace = visit.workspace
    message = find_memory(workspace, id)
    if message.kind != "message":
        raise Refusal(400, "it is not the id of a message", "id")
    citing = find_memory(workspace, behind, "behind") if behind else message

    def read(db: sqlite3.Connection) -> Page:
        talk = browsing.Conversation(db, message)
        own = talk.place() // _TURNS + 1
        return visit.fetched(talk.length(), _TURNS, lambda at: talk.turns(at, _TURNS), usual=own)

    page, cited = index.read(workspace, read), trail_of(workspace, citing).messages
    return visit.show("conversation", page=page, message=message, behind=citing, cited=cited)


def node_of(workspace: Workspace, found: Document) -> Node | None:
    return Vault(workspace).get(found.id) if found.kind == "node" else None


def _can_verify(found: Document, node: Node | None, citing: list[Document]) -> bool:
    if node:  # one that is in a conflict is decided beside its rival
        is_open = node.status == "draft" or (node.is_active and not node.is_approved)
        return is_open and not node.contradicts
    is_kept = any(one.kind == "node" and one.origin == "user" for one in citing)
    return found.kind == "observation" and found.status == "active" and not is_kept


def _timeline(visit: Visit, db: sqlite3.Connection, filters: Filters) -> tuple[Page, Counter[str]]:
    counts = browsing.count_kinds(db, allowed_by(filters._replace(kinds=())))
    kinds = filters.kinds or _LEARNED
    allowed, total = allowed_by(filters._replace(kinds=kinds)), sum(counts[one] for one in kinds)
    return visit.fetched(total, _ROWS, lambda at: browsing.newest(db, allowed, at, _ROWS)), counts


def _labelled(projects: list[str]) -> dict[str, str]:
    """By its last part, unless another project ends the same."""
    names = {project: project_name(project) for project in projects if project}
    uses = Counter(names.values())
    return {project: name if uses[name] == 1 else project for project, name in names.items()}
