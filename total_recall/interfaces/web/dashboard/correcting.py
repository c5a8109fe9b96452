"""Edit, verify and forget. Each form carries the version of what its page showed."""

from typing import Annotated

from fastapi import APIRouter, Form
from starlette.responses import Response

from total_recall.core.errors import ChangedMeanwhile, Failure, naming
from total_recall.core.text.digest import digest
from total_recall.core.text.display import counted
from total_recall.core.workspace.records import Record
from total_recall.interfaces.web.dashboard.memory import node_of
from total_recall.interfaces.web.dashboard.pages import ThisVisit, Visit
from total_recall.interfaces.web.dashboard.trail import find_memory
from total_recall.interfaces.web.refusals import Refusal
from total_recall.ops.forget.command import forget, listed, reach_of
from total_recall.ops.nodes import revise_node, text_version, verify_node
from total_recall.ops.notes import revise_note, verify_note
from total_recall.store.document import Document
from total_recall.store.erase.reach import Reach, Request
from total_recall.store.kinds.walk import TRACE
from total_recall.store.search.lookup import documents
from total_recall.store.vault.node import title_of
from total_recall.store.vault.tombstones import BY_USER

router = APIRouter(prefix="/memory")

Field = Annotated[str, Form()]

_ROWS = 25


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
    found = documents(workspace, ids=[id])
    try:
        if not found:
            raise ChangedMeanwhile("id: no memory has it any longer, so nothing was saved")
        if _correctable(found[-1]).kind == "node":
            saved = revise_node(workspace, id, text, title, seen).data
        else:
            saved = revise_note(workspace, found[-1], text, seen).data
    except Failure as error:
        current = found[-1] if found else None
        has_changed = current and text_version(current.text) != seen
        typed = {"id": id, "title": title, "text": text}
        return visit.show("edit", error, current=current, has_changed=has_changed, **typed)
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


@router.get("/forget")
def forget_form(visit: ThisVisit, id: str) -> Response:
    _require_owner(visit)
    find_memory(visit.workspace, id)
    return _what_will_go(visit, id)


@router.post("/forget")
def forget_memory(
    visit: ThisVisit, id: Field, seen: Field, reject: Annotated[bool, Form()] = False
) -> Response:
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
            )
    except ChangedMeanwhile as error:
        return _what_will_go(visit, id, error, reject)
    visit.workspace.warnings += report.errors
    files = counted(report.data["files"], "file")
    return visit.done(f"Forgotten. It was erased from {files}.", "/memory")


def _what_will_go(
    visit: Visit, id: str, refused: Failure | None = None, reject: bool = False
) -> Response:
    reach = reach_of(visit.workspace, Request([id]))
    rows = [
        (item, reach.rest_of(item)) for item in listed([*reach.removed, *reach.cut]) if item.text
    ]
    page, seen = visit.paged(rows, _ROWS), _version(reach)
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
