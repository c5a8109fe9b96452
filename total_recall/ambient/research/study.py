"""Looks up one topic. What is believed becomes a fact, and the rest a draft for review."""

import json
import re
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

from total_recall.ambient.research.claims import (
    ADMITTED_FROM,
    Claim,
    Passage,
    best_passages,
    checked_claims,
    excerpts,
    new_gaps,
    within,
)
from total_recall.ambient.research.pages import Gatherer
from total_recall.ambient.research.sources import Page, Source
from total_recall.core.clock import stamp
from total_recall.core.errors import Failure
from total_recall.core.text.display import counted, one_line
from total_recall.core.text.redact import redact
from total_recall.core.text.secret_names import REDACTED
from total_recall.core.text.values import strings
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import Record
from total_recall.llm.client import Model
from total_recall.llm.prompts import Reply, make_prompt
from total_recall.llm.routes import warn_if_withheld
from total_recall.llm.tasks import ModelDown, OverBudget, Strikes, UnusableReply
from total_recall.store import topics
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

_MATERIAL_TOKENS = 6000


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
        noun = "claim" if any(claim.text for claim in group) else "excerpt"
        fates.append(f"{counted(len(group), noun)} {_FATES.get(action, fate)}")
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


class Findings(NamedTuple):
    claims: list[Claim]
    # How many claims had no quotation that is in their page.
    dropped: int = 0
    questions: Sequence[str] = ()
    # Those that the model saw.
    pages: Sequence[Page] = ()


class Researcher:
    def __init__(self, workspace: Workspace, sources: Sequence[Source]) -> None:
        self._workspace = workspace
        self._gatherer = Gatherer(workspace, sources)
        self._model = Model(workspace, "research")
        self._has_model = self._model.takes_external
        warn_if_withheld(workspace, "research", "excerpts are stored in place of a summary")
        self._has_lost_model = False

    @property
    def can_go_on(self) -> bool:
        return not (self._has_lost_model or self._gatherer.is_cut_off)

    def study(self, item: Item) -> Item | None:
        """The item as it is afterwards, or None if the user has withdrawn it meanwhile."""
        try:
            findings = self._find(item.topic.replace(REDACTED, " "))
        except Failure as error:
            self._has_lost_model = isinstance(error, ModelDown | OverBudget)
            self._commit(item, error)
            raise
        return self._commit(item, findings)

    def _find(self, topic: str) -> Findings:
        # Before the search, which may be billed and is of no use once the day's cap is reached.
        bare = make_prompt(self._workspace, "research", topic)
        room = min(self._model.room(bare), _MATERIAL_TOKENS) if self._has_model else 0
        pages, outages = self._gatherer.gather(topic)
        passages = best_passages(topic, pages)
        findings = self._ask(topic, passages, room) if room else Findings(excerpts(passages))
        # A model that has read pages and found nothing is not paid to read them again.
        if outages and not (findings.claims or findings.pages):
            raise Failure("; ".join(outages))
        for outage in outages:
            self._workspace.warn(outage)
        return findings

    def _ask(self, topic: str, passages: Sequence[Passage], room: int) -> Findings:
        shown = within(room, passages)
        if not shown:
            return Findings([])
        labels = {f"s{number}": page for number, page in enumerate(shown, 1)}
        # As JSON, so that no page can pose as another or as the topic.
        sources = [
            {"source": label, "title": page.title, "passages": [one.text for one in shown[page]]}
            for label, page in labels.items()
        ]
        material = json.dumps({"topic": topic, "sources": sources}, ensure_ascii=False)
        prompt = make_prompt(self._workspace, "research", material)
        return self._model.ask(prompt, "claims", partial(_read_reply, labels))

    def _commit(self, item: Item, findings: Findings | Failure) -> Item | None:
        workspace = self._workspace
        with workspace.lock(topics.LOCK):
            items = topics.list_topics(workspace)
            now = next((one for one in items if one.id == item.id), None)
            if now is None or now.status != "pending":
                return None
            plan, strikes = Plan(), Strikes(workspace, "research")
            if isinstance(findings, Findings):
                changes = self._plan_result(plan, now, findings, items)
                strikes.clear(plan, [item.id])
            else:
                changes = {"outcome": f"failed: {redact(one_line(str(findings)))}"}
                strikes.add(plan, [item.id] if isinstance(findings, UnusableReply) else [])
            now = topics.plan_change(workspace, plan, now, tried=stamp(workspace.now()), **changes)
            workspace.commit(plan)
        return now

    def _plan_result(
        self, plan: Plan, item: Item, findings: Findings, items: Sequence[Item]
    ) -> Record:
        workspace = self._workspace
        author = self._model.name if self._has_model else ""
        nodes, told = store(workspace, plan, item, findings.claims, author)
        told = told or ["nothing found"]
        if findings.dropped:
            told.append(f"{findings.dropped} dropped for a quotation that is not in its page")
        may_go_deeper = item.depth < workspace.settings.research.max_depth
        if may_go_deeper and (gaps := new_gaps(findings.questions, item, findings.pages, items)):
            created = stamp(workspace.now())
            topics.plan_additions(workspace, plan, (gap._replace(created=created) for gap in gaps))
            told.append(f"{counted(len(gaps), 'gap')} queued")
        return {"status": "done", "outcome": "; ".join(told), "nodes": tuple(nodes)}


def _read_reply(pages: Mapping[str, Page], reply: Reply) -> Findings:
    claims, dropped = checked_claims(reply["claims"], pages)
    reply.held(sum(bool(claim.text) for claim in claims), of=len(claims) + dropped)
    return Findings(claims, dropped, strings(reply.get("gaps")), list(pages.values()))
