"""Checks what a model proposes, and makes insights of it."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

from total_recall.ambient.alerts.urgency import will_alert
from total_recall.ambient.rumination.material import Item
from total_recall.core import limits
from total_recall.core.origin import lowest
from total_recall.core.text.display import one_line, shorten
from total_recall.core.text.redact import redact, redact_json
from total_recall.core.text.values import strings
from total_recall.core.text.words import gist
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record
from total_recall.llm.errors import UnusableReply
from total_recall.llm.replies import Reply
from total_recall.store.events.insights import THREADS, Insight, insight_id, parse_insight

KEY = "rumination_notes"


class Thought(NamedTuple):
    insights: list[Insight]
    monologue: str


def check_reply(workspace: Workspace, labels: Mapping[str, Item], reply: Reply) -> Thought:
    proposed = (_insight(workspace, labels, note) for note in reply[KEY])
    insights = sorted(filter(None, proposed), key=lambda insight: -insight.importance)
    reply.held(len(insights), of=len(reply[KEY]))
    if reply[KEY] and not insights:
        raise UnusableReply("no insight in the reply has a text and cites what it was shown")
    monologue = one_line(redact(str(reply.get("monologue_fragment") or "")))
    return Thought(insights, shorten(monologue, limits.INSIGHT_CHARACTERS))


def without_repeats(
    workspace: Workspace, proposed: list[Insight], known: Iterable[Insight]
) -> list[Insight]:
    """Drop what was said before, and let nothing that it cites alert the user twice."""
    rule = workspace.settings.thresholds.emergency
    known = list(known)
    said = {gist(insight.content) for insight in known}
    alerting = [set(insight.sources) for insight in known if will_alert(insight, rule)]
    kept = []
    per_thread: Counter[str] = Counter()
    for insight in proposed:
        sources = set(insight.sources)
        if gist(insight.content) in said or sources in alerting:
            continue
        if any(sources & others for others in alerting):
            insight = replace(insight, routine=True)
        if will_alert(insight, rule):
            alerting.append(sources)
        elif per_thread[insight.thread] >= limits.INSIGHTS_PER_THREAD:
            continue
        said.add(gist(insight.content))
        per_thread[insight.thread] += 1
        kept.append(insight)
    return kept


def _insight(workspace: Workspace, labels: Mapping[str, Item], note: Record) -> Insight | None:
    cited = re.findall(r"[^\s,\[\]]+", " ".join(strings(note.get("sources"))).lower())
    if not isinstance(note.get("content"), str) or not cited or not set(cited) <= labels.keys():
        return None
    items = [labels[label] for label in cited]
    insight = parse_insight(redact_json(note), workspace.now(), workspace.zone)
    thread = insight.thread if insight.thread in THREADS else "observation"
    sources = tuple(sorted({item.id for item in items}))
    insight = replace(
        insight,
        id=insight_id(thread, *sources),
        thread=thread,
        content=shorten(insight.content, limits.INSIGHT_CHARACTERS),
        tags=tuple(shorten(one_line(tag), 30) for tag in insight.tags[:5]),
        origin=lowest(["agent", *(item.origin for item in items)]),
        sources=sources,
        # Whether meetings and tasks alone are worth an alert is for the rules to say.
        routine=all(item.about for item in items),
        about=tuple(sorted({key for item in items for key in item.about})),
    )
    return insight if insight.content else None
