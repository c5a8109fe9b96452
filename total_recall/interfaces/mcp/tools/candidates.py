"""Makes a node of what an agent sent."""

import re
from collections.abc import Iterable
from dataclasses import replace

from total_recall.core.errors import BadUsage, Failure
from total_recall.core.text.display import one_line, shorten
from total_recall.core.text.markers import without_context
from total_recall.core.text.sameness import normal_form
from total_recall.core.workspace.home import Workspace
from total_recall.interfaces.mcp.tools.arguments import CaptureType
from total_recall.interfaces.mcp.tools.caller import Caller, audience
from total_recall.interfaces.mcp.tools.replies import CLAIM
from total_recall.store.admission.rejections import rejected_passages
from total_recall.store.admission.transaction import united
from total_recall.store.search.lookup import documents
from total_recall.store.vault.node import Node, Scope
from total_recall.store.vault.tombstones import Tombstones

_CITATION = r"(?i) ?\[source: ?([^\[\]\s]+) ?\]"


def category_of(type: CaptureType) -> str:
    return {"decision": "decisions", "error": "anti-patterns"}.get(type, "facts")


def new_node(
    caller: Caller,
    scope: Scope,
    type: CaptureType,
    body: str,
    tags: Iterable[str],
    *,
    claimed: bool = False,
) -> Node:
    """The type is kept as the first tag, where a search can filter by it."""
    caller.require_storing()
    source = {"type": "mcp"} | ({"agent": caller.agent} if caller.agent else {})
    return Node(
        body=without_context(body),
        origin="agent",
        category=category_of(type),
        tags=(type, *tags),
        front_matter={"source": source} | ({CLAIM: True} if claimed else {}),
        **scope._asdict(),
    )


def cited(workspace: Workspace, node: Node, asking: Scope) -> Node:
    """Each `[source: ID]` becomes a citation. Outside an atom, the rest are ordinary words."""
    ids = re.findall(_CITATION, node.body)
    found = documents(workspace, ids=ids) if ids else []
    # An id is made of words, so only those who may see the source may see what cites it.
    readers = audience(asking) & audience(node.scope)
    known = {source.id: source for source in found if readers.issuperset(source.audience)}
    if "atom" in node.tags and (unknown := [id for id in ids if id not in known]):
        raise BadUsage(f"content cites {unknown[0]!r}, but nothing has that id; `recall` shows ids")
    body = re.sub(_CITATION, lambda match: "" if match[1] in known else match[0], node.body)
    # One that only repeats its source is merged into it, and must not cite itself.
    others = (
        id for id in known if id != node.id and normal_form(known[id].text) != normal_form(body)
    )
    return replace(node, body=body, sources=united(node.sources, *others))


def refusal(tombstones: Tombstones, node: Node) -> Failure:
    """Why a node that is empty or has a tombstone was not stored."""
    if not node.body:
        return BadUsage("content has nothing to store: it is all <private>, or recalled text")
    passage = next(iter(rejected_passages(tombstones, node)), node.body)
    rejection = tombstones.find(passage)
    what = "this" if passage == node.body else f'the words "{shorten(one_line(passage), 100)}"'
    if rejection is None or rejection.by == "user":
        return Failure(
            f"the user rejected {what}, so it was not stored. "
            "Only they can bring it back, with `total-recall remember --force`"
        )
    reason = f" ({rejection.reason})" if rejection.reason else ""
    return Failure(
        f"an agent rejected {what}{reason}, so it was not stored. "
        "If that was a mistake, capture it with override_rejection: true"
    )
