"""ambient-actions: acts once on each new insight."""

from datetime import timedelta

from total_recall.core import limits
from total_recall.core.text.display import counted
from total_recall.core.workspace.home import Report, Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.llm.routes import routes_for, warn_if_withheld
from total_recall.llm.tasks import Strikes, Task
from total_recall.store.events.actions import Handled
from total_recall.store.events.insights import History, Insight
from total_recall.store.vault.learned import Facts

STAGE = "ambient-actions"

_ROLE = "classification"
_LEAST_IMPORTANCE = 0.5
_FRESH_FOR = timedelta(hours=limits.ACTION_HOURS)


def act_on_insights(workspace: Workspace, *, retry: bool = False) -> Report:
    if not workspace.settings.ambient_actions.enabled:
        return Report("ambient_actions.enabled is false; there is nothing to do.", {"actions": []})
    history, strikes, plan = History(workspace), Strikes(workspace, STAGE), Plan()
    strikes.clear(plan, {id for id in strikes.set_aside() if retry or id not in history.insights})
    workspace.commit(plan)
    handled, facts, plan = Handled(workspace, history), Facts(workspace), Plan()
    waiting = _waiting(workspace, history, handled.ids | strikes.set_aside())
    task, done = Task(workspace, strikes, "the insights wait for the next run"), []
    if waiting and routes_for(workspace, _ROLE):
        from total_recall.ambient.acting import choose_and_act  # slow to load

        done = choose_and_act(workspace, plan, waiting, handled, facts, task)
    with workspace.lock("vault"):
        if pruned := facts.save(plan):
            handled.log(plan, "prune", {"facts": pruned})
        workspace.commit(plan)
    lines = (f"  {action['action_type']}: {action['content']}" for action in done)
    text = "\n".join([f"{counted(len(done), 'action')}.", *lines])
    return Report(text, {"actions": done}, task.errors)


def has_work(workspace: Workspace) -> bool:
    if not (workspace.settings.ambient_actions.enabled and routes_for(workspace, _ROLE)):
        return False
    history = History(workspace)
    passed = Handled(workspace, history).ids | Strikes(workspace, STAGE).set_aside()
    return bool(_waiting(workspace, history, passed))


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
