"""ambient-actions: brings up due reminders, and acts once on each new insight."""

from datetime import timedelta

from total_recall.ambient.actions.handled import Handled
from total_recall.core import limits
from total_recall.core.text.display import counted
from total_recall.core.workspace.home import Report, Workspace, run_stage
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import Record
from total_recall.llm.routes import routes_for, warn_if_withheld
from total_recall.llm.strikes import Strikes
from total_recall.store.events.insights import History, Insight
from total_recall.store.events.reminders import read_reminders
from total_recall.store.vault.learned import Facts

STAGE = "ambient-actions"

_ROLE = "classification"
_LEAST_IMPORTANCE = 0.5
_FRESH_FOR = timedelta(hours=limits.ACTION_HOURS)


def act_on_insights(workspace: Workspace, *, retry: bool = False) -> Report:
    if not workspace.settings.ambient_actions.enabled:
        return Report("ambient_actions.enabled is false; there is nothing to do.", {"actions": []})
    done: list[Record] = []
    try:
        done = _act(workspace, retry)
    finally:  # reminders do not wait for a model
        now = workspace.now()
        due = [one for one in read_reminders(workspace) if one.is_due(now)]
        if fired := sum(reminder.status == "pending" for reminder in due):
            from total_recall.ambient.buffer.stage import refresh_buffer  # not in an idle run

            refresh_buffer(workspace)
    lines = [
        f"{counted(len(done), 'action')}; {fired:,} new in the buffer.",
        *(f"  {action['action_type']}: {action['content']}" for action in done),
    ]
    return Report("\n".join(lines), {"actions": done})


def _act(workspace: Workspace, retry: bool) -> list[Record]:
    history, strikes, plan = History(workspace), Strikes(workspace, STAGE), Plan()
    handled, facts = Handled(workspace, history), Facts(workspace)
    strikes.clear(plan, {id for id in strikes.set_aside() if retry or id not in history.insights})
    waiting = _waiting(workspace, history, handled.ids | strikes.set_aside())
    done: list[Record] = []
    notices: dict[str, str] = {}
    if waiting and routes_for(workspace, _ROLE):
        from total_recall.ambient.actions.acting import choose_and_act  # slow to load

        done, notices = choose_and_act(workspace, plan, waiting, handled, facts, strikes)
    with workspace.lock("vault"):
        if pruned := facts.save(plan):
            handled.log(plan, "prune", {"facts": pruned})
        workspace.commit(plan)
    if notices and not workspace.dry_run:
        _notify(workspace, notices)
    return done


def _waiting(workspace: Workspace, history: History, passed: set[str]) -> list[Insight]:
    waiting = [
        insight
        for insight in history.live()
        if insight.id not in passed
        and insight.importance >= _LEAST_IMPORTANCE
        and workspace.now() - insight.timestamp < _FRESH_FOR
    ]
    outside = {insight.id for insight in waiting if insight.origin == "external"}
    if outside and not any(route.takes_external for route in routes_for(workspace, _ROLE)):
        warn_if_withheld(workspace, _ROLE, "insights that rest on it lead to no action")
        waiting = [insight for insight in waiting if insight.id not in outside]
    return sorted(waiting, key=lambda insight: -insight.importance)[: limits.INSIGHTS_ACTED_ON]


def _notify(workspace: Workspace, notices: dict[str, str]) -> None:
    """A send that fails stays in the outbox, for emergency-surface to try again."""
    from total_recall.ambient.alerts import stage as alerts

    report = run_stage(
        workspace, alerts.STAGE, lambda: alerts.surface_alerts(workspace, notices), wait=True
    )
    for error in report.errors:
        workspace.warn(error)
