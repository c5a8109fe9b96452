"""What `why` says about a memory, sorted for a page."""

from collections.abc import Iterator
from typing import NamedTuple

from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record
from total_recall.interfaces.web.refusals import Refusal
from total_recall.store.document import KINDS, Document
from total_recall.store.search.lookup import documents
from total_recall.store.search.provenance import explain_memory


class Trail(NamedTuple):
    # The ids of the messages behind it, however many notes lie between. A message is its own.
    messages: list[str]
    # Events, web pages, and what is no longer in memory.
    others: list[Record]
    # Other memories, by the name of their link to it.
    related: dict[str, list[Document]]


def find_memory(workspace: Workspace, id: str, field: str = "id") -> Document:
    found = documents(workspace, ids=[id])
    if not found:
        raise Refusal(404, "no memory has this id; it may have been forgotten", field)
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
