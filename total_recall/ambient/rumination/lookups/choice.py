"""Asks a model what to look up, and checks every query."""

import json
from collections.abc import Mapping
from typing import NamedTuple

from total_recall.ambient.rumination import material
from total_recall.ambient.rumination.lookups.tool import BadQuery, Tool
from total_recall.ambient.rumination.material import Item, Section
from total_recall.core.text.display import count_tokens, one_line
from total_recall.core.text.redact import redact
from total_recall.core.text.values import number
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record
from total_recall.llm.client import Model
from total_recall.llm.prompts import make_prompt
from total_recall.store.events.insights import Insight

_PROMPT = "lookup-choice"


class Call(NamedTuple):
    tool: Tool
    query: str
    # The ids of the insight that it serves, and of what that cites.
    sources: tuple[str, ...]


def choose_calls(
    workspace: Workspace,
    model: Model,
    tools: Mapping[str, Tool],
    insights: list[Insight],
    events: list[Item],
) -> list[Call]:
    """The most important first, and each once."""
    menu = "\n".join(["## Tools", *(f"- {tool.name}: {tool.usage}" for tool in tools.values())])
    sections = [material.drafts_section(insights), Section("Events", "", events)]
    room = model.room(make_prompt(workspace, _PROMPT)) - count_tokens(menu)
    text, labels = material.render(material.within(sections, room))
    external = any(item.origin == "external" for section in sections for item in section.items)
    prompt = make_prompt(workspace, _PROMPT, f"{menu}\n{text}", external=external)
    wishes: list[Record] = model.ask(prompt, "actions", lambda reply: reply["actions"])
    calls: dict[tuple[str, str], Call] = {}
    for wish in sorted(wishes, key=lambda wish: -number(wish.get("importance"), 0, 1, 0.5)):
        tool = tools.get(str(wish.get("tool")).strip())
        if tool is None:
            continue
        try:
            query = tool.check(_as_text(wish.get("query")))
        except BadQuery as error:
            workspace.warn(f"the model's query for {tool.name} was refused: {error}")
            continue
        named = labels.get(str(wish.get("insight")).strip("[] ").lower())
        served = [one for one in insights if named is None or one.id == named.id]
        sources = sorted({id for one in served for id in (one.id, *one.sources)})
        calls.setdefault((tool.name, query), Call(tool, query, tuple(sources)))
    return list(calls.values())


def _as_text(query: object) -> str:
    text = query if isinstance(query, str) else "" if query is None else json.dumps(query)
    return one_line(redact(text.encode(errors="replace").decode())).strip()
