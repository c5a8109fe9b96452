"""Has a model choose what to do about insights, and carries out what the limits allow."""

import json
from collections import Counter
from datetime import datetime
from functools import partial
from typing import NamedTuple

from total_recall.ambient.outbox import enabled_channels, in_quiet_hours, is_due
from total_recall.core import limits
from total_recall.core.clock import parse_when, stamp
from total_recall.core.text.display import count_tokens, one_line, shorten
from total_recall.core.text.redact import redact
from total_recall.core.text.values import take_batch
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import Record
from total_recall.llm.client import Model
from total_recall.llm.prompts import make_prompt
from total_recall.llm.tasks import Task, UnusableReply
from total_recall.store.events.actions import (
    QUESTION,
    REMINDER,
    Handled,
    Reminder,
    add_reminders,
    read_reminders,
    reminder_id,
    write_draft,
)
from total_recall.store.events.insights import Insight
from total_recall.store.vault.learned import Facts

_PROMPT = "ambient_actions"
_ACTIONS = ("ask", "learn", "draft", "notify", "remind")
_NO_ACTION = "no_action"

_LEAST_IMPORTANCE = {"learn": 0.7, "draft": 0.75}


class Action(NamedTuple):
    kind: str
    insight: Insight
    content: str
    trigger_at: str = ""


def _line(index: int, insight: Insight) -> str:
    facts = {
        "insight_index": index,
        "content": insight.content[:600],
        "importance": insight.importance,
        "expires": insight.expires and stamp(insight.expires),
    }
    return json.dumps(facts, ensure_ascii=False)


def _check(shown: list[Insight], reply: Record) -> list[Action]:
    by_index = {str(index): insight for index, insight in enumerate(shown)}
    kinds = [str(item.get("action")).strip().lower() for item in reply["actions"]]
    actions = []
    for kind, item in zip(kinds, reply["actions"], strict=True):
        insight, content = by_index.get(str(item.get("insight_index"))), item.get("content")
        if kind in _ACTIONS and insight and isinstance(content, str) and content.strip():
            text = redact(content.strip())[: limits.SHOWN_INSIGHT_CHARACTERS]
            actions.append(Action(kind, insight, text, str(item.get("trigger_at") or "")))
    if not actions and set(kinds) - {_NO_ACTION}:
        raise UnusableReply("no action in the reply is a known one, with a text and an insight")
    return sorted(actions, key=lambda action: -action.insight.importance)


class _Refused(Exception):
    """Says which guardrail stopped an action."""


def choose_and_act(
    workspace: Workspace,
    plan: Plan,
    waiting: list[Insight],
    handled: Handled,
    facts: Facts,
    task: Task,
) -> list[Record]:
    """Adds the effects to the plan, and returns what was done."""
    model, done = Model(workspace, "classification"), []
    with task.attempt() as ids:
        room = model.room(make_prompt(workspace, _PROMPT))
        batch = take_batch(waiting, lambda one: count_tokens(_line(0, one)), room)
        ids += (insight.id for insight in batch)
        material = "\n".join(_line(index, insight) for index, insight in enumerate(batch))
        external = any(insight.origin == "external" for insight in batch)
        prompt = make_prompt(workspace, _PROMPT, material, external=external)
        actions = model.ask(prompt, "actions", partial(_check, batch))
        actor = _Actor(workspace, plan, facts, handled.notified_today)
        counts = {"actions_count": len(actions), "tokens_used": model.tokens_used}
        handled.log(plan, "classification_complete", counts)
        for action in actions:
            try:
                done.append(actor.act(action) | {"insight": action.insight.id})
                handled.log(plan, "action_executed", done[-1])
            except _Refused as reason:
                what = {"action_type": action.kind, "content": action.content}
                handled.log(
                    plan, "skip", {"reason": str(reason), **what, "insight": action.insight.id}
                )
        handled.save(plan, ids, actor.done["notify"])
    return done


class _Actor:
    def __init__(self, workspace: Workspace, plan: Plan, facts: Facts, notified_today: int) -> None:
        self._workspace = workspace
        self._plan = plan
        self._facts = facts
        self._notified_before = notified_today
        self._open = [one for one in read_reminders(workspace) if one.is_open(workspace.now())]
        self.done: Counter[str] = Counter()

    def act(self, action: Action) -> Record:
        """Returns what was done, for the log. Raises _Refused."""
        kind, text = action.kind, shorten(one_line(action.content), limits.ACTION_CHARACTERS)
        tags = action.insight.tags
        if kind == "notify" and not self._may_notify(action):
            kind, text, tags = "ask", f"⚠️ {text}", ("urgent", *tags)
        if action.insight.importance < _LEAST_IMPORTANCE.get(kind, 0):
            raise _Refused(f"it needs an importance of {_LEAST_IMPORTANCE[kind]}")
        if self.done[kind] >= limits.ACTIONS_PER_RUN[kind]:
            raise _Refused(f"the limit is {limits.ACTIONS_PER_RUN[kind]} a run")
        entry = {"action_type": kind, "content": text}
        if kind == "ask":
            self._add_reminder(action, QUESTION, text, tags, self._workspace.now())
        elif kind == "remind":
            due = self._trigger(action)
            self._add_reminder(action, REMINDER, text, tags, due)
            entry["trigger_at"] = stamp(due)
        elif kind == "draft":
            path = write_draft(self._plan, self._workspace, action.insight, action.content)
            entry["file"] = str(path)
        elif kind == "learn" and not self._facts.learn(text, action.insight):
            raise _Refused("it is known already")
        self.done[kind] += 1
        return entry

    def _may_notify(self, action: Action) -> bool:
        workspace = self._workspace
        return (
            is_due(action.insight, workspace.settings.thresholds.emergency, workspace.now())
            and self._notified_before + self.done["notify"] < limits.NOTICES_PER_DAY
            and bool(enabled_channels(workspace))
            and not in_quiet_hours(workspace)
        )

    def _trigger(self, action: Action) -> datetime:
        due = parse_when(action.trigger_at, self._workspace.now(), self._workspace.zone)
        if due is None:
            raise _Refused(f"{shorten(action.trigger_at, 40)!r} is not a time")
        return max(due, self._workspace.now())

    def _add_reminder(
        self, action: Action, kind: str, text: str, tags: tuple[str, ...], due: datetime
    ) -> None:
        if any(one.kind == kind and one.text.casefold() == text.casefold() for one in self._open):
            raise _Refused("the same is waiting already")
        insight = action.insight
        reminder = Reminder(
            id=reminder_id(text, stamp(due)),
            kind=kind,
            text=text,
            due=due,
            importance=insight.importance,
            tags=tags,
            origin=insight.origin,
            insight=insight.id,
            about=insight.about,
            shown_until=insight.expires if kind == QUESTION else None,
        )
        self._open.append(reminder)
        add_reminders(self._plan, self._workspace, [reminder])
