"""Memory: search, the timeline, one memory with its conversation, and the forms that correct it.

Each form carries the version of what its page showed.
"""

import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Annotated, Literal, NamedTuple

from fastapi import APIRouter, Form
from starlette.responses import Response

from total_recall.core import limits
from total_recall.core.errors import ChangedMeanwhile, Failure, naming
from total_recall.core.text.display import counted, digest
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record
from total_recall.interfaces.web.dashboard.pages import (
    Field,
    Fields,
    Page,
    ThisVisit,
    Visit,
    project_name,
)
from total_recall.interfaces.web.site import Gone, Refusal, ThisSite
from total_recall.ops.forget import forget, listed, reach_of
from total_recall.ops.nodes import revise_node, text_version, verify_node
from total_recall.ops.notes import drop_items, restore_dropped, revise_note, verify_note
from total_recall.ops.recall import filters_for
from total_recall.ops.why import explain_memory
from total_recall.store.digests import Key
from total_recall.store.document import KINDS, Document, Filters, Kind
from total_recall.store.erase.reach import Reach, Request
from total_recall.store.kinds.kind import TRACE
from total_recall.store.search import index
from total_recall.store.search.conditions import Condition, allowed_by, among, select
from total_recall.store.search.index import documents, turns_beside
from total_recall.store.vault.node import Node, title_of
from total_recall.store.vault.store import Vault
from total_recall.store.vault.tombstones import BY_USER

router = APIRouter(prefix="/memory")

_ROWS = 25
_TURNS = 50
_TURNS_AROUND = (-2, -1, 1, 2)
_SOURCES = 10
_MARKED_CHARACTERS = 500
# All on one page as a rule, since paging loses the ticks.
_ERASED_ROWS = 200
# Messages outnumber the rest by far, so the timeline shows them only when asked.
_LEARNED = tuple(kind for kind in KINDS if kind != "message")


def conversation_page(
    visit: Visit, db: sqlite3.Connection, key: Key, opening_at: Document | None = None
) -> Page:
    """Of all the messages of one session."""
    own, place = key.condition() & Condition("kind = 'message'"), 0
    if opening_at:
        earlier = Condition("(time, line) < (?, ?)", (opening_at.time, opening_at.line))
        place = _count_kinds(db, own & earlier).total()
    fetch = partial(_slice, db, own, "time, line", _TURNS)
    return visit.fetched(_count_kinds(db, own).total(), _TURNS, fetch, usual=place // _TURNS + 1)


def _count_kinds(db: sqlite3.Connection, which: Condition) -> Counter[str]:
    sql = f"SELECT kind, count(*) FROM documents WHERE {which.sql} GROUP BY kind"
    return Counter(dict(db.execute(sql, which.values).fetchall()))


def excerpts(db: sqlite3.Connection, ids: Iterable[str]) -> list[list[Document]]:
    """Messages with the turns around them. Those that stand close together share an excerpt."""
    found: list[set[Document]] = []
    for number, message in select(db, among("id", ids)).items():
        turns = {message, *turns_beside(db, number, _TURNS_AROUND)}
        if overlapping := next((excerpt for excerpt in found if excerpt & turns), None):
            overlapping |= turns
        else:
            found.append(turns)
    return [sorted(turns, key=lambda turn: (turn.time, turn.line)) for turns in found]


def _slice(
    db: sqlite3.Connection, which: Condition, order: str, size: int, start: int
) -> list[Document]:
    sql = f"SELECT number FROM documents WHERE {which.sql} ORDER BY {order} LIMIT ? OFFSET ?"
    numbers = [number for (number,) in db.execute(sql, [*which.values, size, start])]
    found = select(db, among("number", numbers))
    return [found[number] for number in numbers]


class Trail(NamedTuple):
    # The ids of the messages behind it, however many notes lie between. A message is its own.
    messages: list[str]
    # Events, web pages, and what is no longer in memory.
    others: list[Record]
    # Other memories, by the name of their link to it.
    related: dict[str, list[Document]]


def find_memory(workspace: Workspace, id: str) -> Document:
    found = documents(workspace, ids=[id])
    if not found:
        raise Gone("That is no longer in memory.")
    return found[-1]


def trail_of(workspace: Workspace, memory: Document) -> Trail:
    why = explain_memory(workspace, memory.id, 0).data
    behind = {step["id"]: step for step in _evidence(why)}.values()
    links = {
        "successors": why["successors"],
        "predecessors": why.get("predecessors", []),
        "evidence": [step for step in behind if step is not why and step["kind"] != "message"],
        "citing": why["cited_by"],
    }
    ids = [step["id"] for steps in links.values() for step in steps]
    found = {document.id: document for document in documents(workspace, ids=ids)}
    return Trail(
        [step["id"] for step in behind if step["kind"] == "message"],
        [step for step in behind if step["kind"] not in KINDS],
        {
            link: [found[step["id"]] for step in steps if step["id"] in found]
            for link, steps in links.items()
        },
    )


def _evidence(step: Record) -> Iterator[Record]:
    yield step
    for source in step.get("evidence", ()):
        yield from _evidence(source)


@router.get("")
def memory(
    visit: ThisVisit,
    site: ThisSite,
    q: str = "",
    kind: Literal["", "dropped", Kind] = "",
    project: str = "",
    until: str = "",
) -> Response:
    workspace, q, counts = visit.workspace, q.strip(), Counter[str]()
    kinds = [kind] if kind in KINDS else []
    filters = filters_for(workspace, project or None, kinds=kinds, until=until)
    filters = filters._replace(dropped=kind == "dropped")
    if q:
        with naming("q"):
            hits = site.search_for_page(workspace, q, filters, limits.DASHBOARD_HITS)
        page = visit.paged(hits, _ROWS)
    else:
        page, counts = index.read(workspace, lambda db: _timeline(visit, db, filters))
    return visit.show(
        "memory",
        page=page,
        counts=counts,
        projects=project_labels(workspace, project),
        most_hits=limits.DASHBOARD_HITS,
        q=q,
        kind=kind,
        project=project,
        until=until,
    )


@router.get("/item")
def item(visit: ThisVisit, id: str, q: str = "") -> Response:
    workspace = visit.workspace
    found = find_memory(workspace, id)
    trail, node = trail_of(workspace, found), node_of(workspace, found)
    cited = visit.paged(trail.messages, _SOURCES)
    return visit.show(
        "item",
        memory=found,
        q=q[:_MARKED_CHARACTERS],
        node=node,
        trail=trail,
        cited=cited,
        excerpts=index.read(workspace, lambda db: excerpts(db, cited.rows)),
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
    citing = find_memory(workspace, behind) if behind else message
    page = index.read(workspace, lambda db: conversation_page(visit, db, Key.of(message), message))
    cited = trail_of(workspace, citing).messages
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
    counts = _count_kinds(db, allowed_by(filters._replace(kinds=())))
    kinds = filters.kinds or _LEARNED
    allowed = allowed_by(filters._replace(kinds=kinds))
    newest = partial(_slice, db, allowed, "time DESC, number DESC", _ROWS)
    page = visit.fetched(sum(counts[one] for one in kinds), _ROWS, newest)
    return page, Counter() if filters.dropped else counts


def project_labels(workspace: Workspace, chosen: str) -> dict[str, str]:
    """By its last part, unless another project ends the same."""
    sql = "SELECT DISTINCT project FROM documents WHERE project != ''"
    known = index.read(workspace, lambda db: [row[0] for row in db.execute(sql)], quiet=True)
    projects = [*sorted(known), chosen]
    names = {project: project_name(project) for project in projects if project}
    uses = Counter(names.values())
    return {project: name if uses[name] == 1 else project for project, name in names.items()}


@router.get("/edit")
def edit_form(visit: ThisVisit, id: str) -> Response:
    _require_owner(visit)
    found = _correctable(find_memory(visit.workspace, id))
    node = node_of(visit.workspace, found)
    title = node.title if node and node.title != title_of(node.body) else ""
    text = node.body if node else found.text
    return visit.show("edit", id=id, current=found, title=title, text=text)


@router.post("/edit")
def edit(visit: ThisVisit, id: Field, seen: Field, text: Field = "", title: Field = "") -> Response:
    workspace = visit.workspace
    found = next(reversed(documents(workspace, ids=[id])), None)
    try:
        if not found:
            raise ChangedMeanwhile("id: no memory has it any longer, so nothing was saved")
        if _correctable(found).kind == "node":
            saved = revise_node(workspace, id, text, title, seen).data
        else:
            saved = revise_note(workspace, found, text, seen).data
    except Failure as error:
        has_changed = found and text_version(found.text) != seen
        typed = {"id": id, "title": title, "text": text}
        return visit.show("edit", error, current=found, has_changed=has_changed, **typed)
    return visit.done(_told("Saved", saved), "/memory/item", id=saved["id"])


@router.post("/verify")
def verify_memory(visit: ThisVisit, id: Field, seen: Field) -> Response:
    workspace = visit.workspace
    found = _correctable(find_memory(workspace, id))
    if found.kind == "node":
        told, node = "Verified", verify_node(workspace, id, seen).data
    else:
        told = "Verified, and kept in the vault"
        node = verify_note(workspace, found, seen).data
    return visit.done(_told(told, node), "/memory/item", id=node["id"])


@router.post("/drop")
def drop(visit: ThisVisit, id: Fields = ()) -> Response:
    ids = _still_there(visit, id)
    drop_items(visit.workspace, ids)
    told = f"Dropped {counted(len(ids), 'memory', 'memories')}. Agents are no longer told of that."
    return visit.go_back(told, "/memory", ids)


@router.post("/restore")
def restore(visit: ThisVisit, id: Fields = ()) -> Response:
    ids = _still_there(visit, id)
    restore_dropped(visit.workspace, ids)
    return visit.go_back(f"Restored {counted(len(ids), 'memory', 'memories')}.", "/memory")


def _still_there(visit: Visit, ids: Sequence[str]) -> list[str]:
    found = documents(visit.workspace, ids=ids, kinds=["observation", "node"]) if ids else []
    if not found:
        raise Gone("Nothing was selected.")
    return list(dict.fromkeys(one.id for one in found))


@router.get("/forget")
def forget_form(visit: ThisVisit, id: str) -> Response:
    _require_owner(visit)
    find_memory(visit.workspace, id)
    return _what_will_go(visit, id)


@router.post("/forget")
def forget_memory(
    visit: ThisVisit,
    id: Field,
    seen: Field,
    reject: Annotated[bool, Form()] = False,
    offered: Fields = (),
    goes: Fields = (),
) -> Response:
    """`offered` are the ids that had a checkbox, and `goes` those that are still ticked."""
    find_memory(visit.workspace, id)

    def check(reach: Reach) -> None:
        if _version(reach) != seen:
            raise ChangedMeanwhile("what would go has changed, so nothing was erased; look again")

    try:
        with naming("id"):
            report = forget(
                visit.workspace,
                Request([id]),
                reject=BY_USER if reject else None,
                confirm=None,
                check=check,
                kept=set(offered) - {*goes, id},
            )
    except ChangedMeanwhile as error:
        return _what_will_go(visit, id, error, reject)
    visit.workspace.warnings += report.errors
    files = counted(report.data["files"], "file")
    return visit.go_back(f"Forgotten. It was erased from {files}.", "/memory")


def _what_will_go(
    visit: Visit, id: str, refused: Failure | None = None, reject: bool = False
) -> Response:
    reach = reach_of(visit.workspace, Request([id]))
    rows = [
        (item, reach.rest_of(item)) for item in listed([*reach.removed, *reach.cut]) if item.text
    ]
    page, seen = visit.paged(rows, _ERASED_ROWS), _version(reach)
    return visit.show("forget", refused, id=id, rows=rows, page=page, seen=seen, reject=reject)


def _version(reach: Reach) -> str:
    said = (item for item in (*reach.removed, *reach.cut) if item.kind != TRACE)
    return digest(*sorted({f"{item.id} {item.text}" for item in said}))


def _correctable(found: Document) -> Document:
    if found.kind not in ("node", "observation"):
        raise Refusal(400, "only notes and vault entries can be edited or verified", "id")
    return found


def _require_owner(visit: Visit) -> None:
    if not visit.can_write:
        raise Refusal(403, "this session is read-only; use the link from `total-recall serve`")


def _told(opening: str, outcome: Record) -> str:
    if outcome.get("conflicts"):
        return f"{opening}. It contradicts another memory; see Review."
    if replaced := outcome.get("supersedes"):
        return f"{opening}. It replaces {counted(len(replaced), 'memory', 'memories')}."
    return f"{opening}."
