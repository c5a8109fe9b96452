"""Looks up one topic, from the search to the commit."""

import json
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

from total_recall.ambient.research.claims import Claim, checked_claims, excerpts
from total_recall.ambient.research.gaps import new_gaps
from total_recall.ambient.research.gathering import Gatherer
from total_recall.ambient.research.passages import Passage, best_passages, within
from total_recall.ambient.research.results import store
from total_recall.ambient.research.sources.source import Page, Source
from total_recall.core.clock import stamp
from total_recall.core.errors import Failure
from total_recall.core.text.display import counted, one_line
from total_recall.core.text.redact import REDACTED, redact
from total_recall.core.text.values import strings
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import Record
from total_recall.llm.client import Model
from total_recall.llm.errors import ModelDown, OverBudget, UnusableReply
from total_recall.llm.prompts import make_prompt
from total_recall.llm.replies import Reply
from total_recall.llm.routes import warn_if_withheld
from total_recall.llm.tasks import Strikes
from total_recall.store import topics
from total_recall.store.topics import Item

_MATERIAL_TOKENS = 6000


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
