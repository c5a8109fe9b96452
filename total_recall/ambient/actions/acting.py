"""Has a model choose actions, and carries out those that the limits allow."""

from collections import Counter
from datetime import datetime

from total_recall.ambient.actions.choice import Action, choose, fitting
from total_recall.ambient.actions.handled import Handled
from total_recall.ambient.alerts.urgency import is_due
from total_recall.ambient.channels import enabled_channels
from total_recall.ambient.quiet_hours import in_quiet_hours
from total_recall.core import limits
from total_recall.core.clock import parse_when, stamp
from total_recall.core.text.display import one_line, shorten
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import Record
from total_recall.llm.client import Model
from total_recall.llm.errors import OverBudget, UnusableReply
from total_recall.llm.strikes import Strikes
from total_recall.store.events.insights import Insight
from total_recall.store.events.reminders import (
    QUESTION,
    REMINDER,
    Reminder,
    add_reminders,
    read_reminders,
    reminder_id,
    write_draft,
)
from total_recall.store.vault.learned import Facts

_LEAST_IMPORTANCE = {"learn": 0.7, "draft": 0.75}


class _Refused(Exception):
    """Says which guardrail stopped an action."""


def choose_and_act(
    workspace: Workspace,
    plan: Plan,
    waiting: list[Insight],
    handled: Handled,
    facts: Facts,
    strikes: Strikes,
) -> tuple[list[Record], dict[str, str]]:
    """Adds the effects to the plan. Returns what was done, and the notices to send."""
    model = Model(workspace, "classification")
    try:
        waiting = fitting(workspace, model, waiting)
        actions = choose(workspace, model, waiting)
    except OverBudget as error:
        workspace.warn(str(error))
        return [], {}
    except UnusableReply:
        strikes.add(plan, (insight.id for insight in waiting))
        workspace.commit(plan)
        raise
    actor, done = _Actor(workspace, plan, facts, handled.notified_today), []
    counts = {"actions_count": len(actions), "tokens_used": model.tokens_used}
    handled.log(plan, "classification_complete", counts)
    for action in actions:
        try:
            done.append(actor.act(action) | {"insight": action.insight.id})
            handled.log(plan, "action_executed", done[-1])
        except _Refused as reason:
            refusal = {"reason": str(reason), "action_type": action.kind, "content": action.content}
            handled.log(plan, "skip", refusal | {"insight": action.insight.id})
    ids = [insight.id for insight in waiting]
    strikes.clear(plan, ids)
    handled.save(plan, ids, actor.done["notify"])
    return done, actor.notices


class _Actor:
    def __init__(self, workspace: Workspace, plan: Plan, facts: Facts, notified_today: int) -> None:
        self._workspace = workspace
        self._plan = plan
        self._facts = facts
        self._notified_before = notified_today
        self._open = [one for one in read_reminders(workspace) if one.is_open(workspace.now())]
        self.done: Counter[str] = Counter()
        # By insight id. An alert has the id of its insight, so a notice cannot double one.
        self.notices: dict[str, str] = {}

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
        elif kind == "notify":
            self.notices[action.insight.id] = text
        elif not self._facts.learn(text, action.insight):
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
