"""Lets a model revise insights in the light of what was looked up."""

from dataclasses import replace
from functools import partial

from total_recall.ambient.rumination import material
from total_recall.ambient.rumination.lookups.cache import Result
from total_recall.ambient.rumination.material import Item, Section
from total_recall.ambient.rumination.reply import KEY, check_reply
from total_recall.core.clock import local_time
from total_recall.core.text.display import clip_tokens
from total_recall.core.workspace.home import Workspace
from total_recall.llm.client import Model
from total_recall.llm.prompts import make_prompt
from total_recall.store.events.insights import Insight, insight_id

_PROMPT = "lookup-revision"
_MOST_ADDED = 3


def revise(
    workspace: Workspace, model: Model, drafts: list[Insight], results: list[Result]
) -> list[Insight]:
    """Each draft, revised or as it was, and then what is new."""
    room = model.room(make_prompt(workspace, _PROMPT))
    [shown] = material.within([material.drafts_section(drafts)], room // 2)
    share = (room - sum(item.tokens() for item in shown.items)) // len(results)
    found = Section("Looked up", "l", [_item(workspace, result, share) for result in results])
    text, labels = material.render([shown, found])
    prompt = make_prompt(workspace, _PROMPT, text, external=True)
    thought = model.ask(prompt, KEY, partial(check_reply, workspace, labels))

    known = {draft.id: draft for draft in drafts}
    revised: dict[str, Insight] = {}
    added = []
    for proposal in thought.insights:
        cited = [known[id] for id in proposal.sources if id in known]
        if len(cited) == len(proposal.sources):
            continue  # it rests on nothing that was looked up
        insight = _grounded(proposal, cited)
        cited.sort(key=lambda draft: draft.thread != proposal.thread)
        if draft := next((draft for draft in cited if draft.id not in revised), None):
            revised[draft.id] = _in_place_of(draft, insight)
        else:
            added.append(insight)
    return [*(revised.get(draft.id, draft) for draft in drafts), *added[:_MOST_ADDED]]


def _item(workspace: Workspace, result: Result, tokens: int) -> Item:
    remark = ", changed since the last look" if result.status == "changed" else ""
    heading = f"{result.tool} “{result.query}” ({local_time(result.at, workspace.zone)}{remark})"
    return Item(result.id, clip_tokens(f"{heading}: {result.text}", tokens), "external")


def _grounded(proposal: Insight, cited: list[Insight]) -> Insight:
    """Citing a draft stands for citing what the draft cites."""
    looked_up = set(proposal.sources) - {draft.id for draft in cited}
    sources = tuple(sorted(looked_up.union(*(draft.sources for draft in cited))))
    return replace(
        proposal,
        id=insight_id(proposal.thread, *sources),
        sources=sources,
        # A result alone never alerts, and does not make a routine matter alert.
        routine=all(draft.routine for draft in cited),
    )


def _in_place_of(draft: Insight, insight: Insight) -> Insight:
    expires, tags = insight.expires or draft.expires, insight.tags or draft.tags
    return replace(insight, id=draft.id, expires=expires, tags=tags)
