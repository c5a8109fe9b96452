"""Writes claims into the vault: what is believed as a fact, and the rest as a draft for review."""

import re
from collections.abc import Sequence

from total_recall.ambient.research.claims import ADMITTED_FROM, Claim
from total_recall.core.text.display import counted
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.store.proposals import RESEARCH_TAG
from total_recall.store.topics import Item
from total_recall.store.vault.admission import VaultTransaction
from total_recall.store.vault.node import Node

# Below what the user and their agents noted, where a context has little room.
_IMPORTANCE = 2
_FATES = {
    "quarantined": "held as a conflict, for `total-recall resolve`",
    "outranked": "not in force, because your memory says otherwise",
    "rejected": "not stored, because you rejected the same words",
    "empty": "not stored",
}


def store(
    workspace: Workspace, plan: Plan, item: Item, claims: Sequence[Claim], author: str
) -> tuple[list[str], list[str]]:
    """The ids of the nodes, and what became of each. `author` is the model, if there was one."""
    transaction = VaultTransaction(workspace, plan)
    earlier = [node for id in item.nodes if (node := transaction.planned.nodes.get(id))]
    ours = [node for node in earlier if not node.is_approved]
    sure = [claim for claim in claims if claim.confidence >= ADMITTED_FROM]
    unsure = [claim for claim in claims if claim not in sure]
    ids, fates = [], []
    for group in filter(None, (sure, unsure)):
        candidate = _node(item, group, author, tuple(node.id for node in ours if node.is_active))
        action, node, _ = transaction.admit(candidate)
        fate = "admitted" if node.is_active else "for `total-recall review`"
        fates.append(f"{_counted(group)} {_FATES.get(action, fate)}")
        if action not in ("rejected", "empty"):
            ids.append(node.id)
    for old in ours:
        if ids and old.status == "draft" and old.id not in ids:
            transaction.retire(old.id, status="superseded", superseded_by=ids[-1])
    standing = (
        old.id for old in earlier if transaction.planned.nodes[old.id].status in ("active", "draft")
    )
    return list(dict.fromkeys([*ids, *standing])), fates


def _node(item: Item, claims: Sequence[Claim], author: str, earlier: tuple[str, ...]) -> Node:
    confidence = min(claim.confidence for claim in claims)
    is_sure = confidence >= ADMITTED_FROM
    return Node(
        # An id made of the topic's words would outlive `forget` in the agenda.
        id=f"research-{item.id.removeprefix('r-')}{'' if is_sure else '-unsure'}",
        title=_inert(f"Research: {item.topic}"),
        body=_body(claims, author),
        origin="external",
        status="active" if is_sure else "draft",
        confidence=confidence,
        importance=_IMPORTANCE,
        tags=(RESEARCH_TAG,),
        sources=tuple(claim.page.url for claim in claims),
        # Once the user lets a draft in, it stands beside the earlier fact.
        supersedes=earlier if is_sure else (),
        front_matter={"source": {"type": "research"}},
    )


def _body(claims: Sequence[Claim], author: str) -> str:
    """The claims come first, because a context shows only a node's start and its end."""
    pages = list(dict.fromkeys(claim.page for claim in claims))
    cited = [(claim, f"[{pages.index(claim.page) + 1}]") for claim in claims]
    label = (
        f"Summed up by {author}. Each quotation was found in its page:"
        if author
        else "Excerpts chosen by their words alone. No model has read or summed them up:"
    )
    blocks = [
        "\n".join(f"- {claim.text} {mark}" for claim, mark in cited if claim.text),
        label,
        *(
            f"> {claim.quotation} {mark}" + (f" (Doubt: {claim.doubt}.)" if claim.doubt else "")
            for claim, mark in cited
        ),
        "\n".join(f"- [{n}] {page.title}, {page.url}" for n, page in enumerate(pages, 1)),
    ]
    return _inert("\n\n".join(filter(None, blocks)))


def _inert(markdown: str) -> str:
    """A viewer must load no image, frame or note that a page names."""
    return re.sub(r"\\*(<(?=[\w/!?])|(?<=\])\(|(?<=[!\[])\[)", r"\\\1", markdown)


def _counted(claims: Sequence[Claim]) -> str:
    return counted(len(claims), "claim" if any(claim.text for claim in claims) else "excerpt")
