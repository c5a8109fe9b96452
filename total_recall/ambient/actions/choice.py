"""Asks a model what to do about insights."""

import json
from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

from total_recall.core import limits
from total_recall.core.clock import stamp
from total_recall.core.text.display import count_tokens
from total_recall.core.text.redact import redact
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record
from total_recall.llm.client import Model
from total_recall.llm.errors import UnusableReply
from total_recall.llm.prompts import make_prompt
from total_recall.store.events.insights import Insight

_PROMPT = "ambient_actions"
_ACTIONS = ("ask", "learn", "draft", "notify", "remind")
_NO_ACTION = "no_action"


class Action(NamedTuple):
    kind: str
    insight: Insight
    content: str
    trigger_at: str = ""


def fitting(workspace: Workspace, model: Model, insights: list[Insight]) -> list[Insight]:
    """As many as the model has room for, and at least one."""
    room = model.room(make_prompt(workspace, _PROMPT))
    for count, insight in enumerate(insights):
        room -= count_tokens(_line(count, insight))
        if room < 0:
            return insights[: max(1, count)]
    return insights


def choose(workspace: Workspace, model: Model, insights: list[Insight]) -> list[Action]:
    material = "\n".join(_line(index, insight) for index, insight in enumerate(insights))
    by_index = {str(index): insight for index, insight in enumerate(insights)}
    external = any(insight.origin == "external" for insight in insights)
    prompt = make_prompt(workspace, _PROMPT, material, external=external)
    return model.ask(prompt, "actions", partial(_check, by_index))


def _line(index: int, insight: Insight) -> str:
    facts = {
        "insight_index": index,
        "content": insight.content[:600],
        "importance": insight.importance,
        "expires": insight.expires and stamp(insight.expires),
    }
    return json.dumps(facts, ensure_ascii=False)


def _check(by_index: Mapping[str, Insight], reply: Record) -> list[Action]:
    proposed = [item for item in reply["actions"] if _kind(item) != _NO_ACTION]
    actions = []
    for item in proposed:
        insight, content = by_index.get(str(item.get("insight_index"))), item.get("content")
        if _kind(item) in _ACTIONS and insight and isinstance(content, str) and content.strip():
            text = redact(content.strip())[: limits.SHOWN_INSIGHT_CHARACTERS]
            actions.append(Action(_kind(item), insight, text, str(item.get("trigger_at") or "")))
    if proposed and not actions:
        raise UnusableReply("no action in the reply is a known one, with a text and an insight")
    return sorted(actions, key=lambda action: -action.insight.importance)


def _kind(item: Record) -> str:
    return str(item.get("action")).strip().lower()
