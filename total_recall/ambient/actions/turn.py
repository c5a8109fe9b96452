"""One model call, and what follows from its answer."""

from total_recall.ambient.actions.choice import choose, fitting
from total_recall.ambient.actions.facts import Facts
from total_recall.ambient.actions.guardrails import Actor, Refused
from total_recall.ambient.actions.handled import Handled
from total_recall.events.insights import Insight
from total_recall.models.door import Model
from total_recall.models.errors import OverBudget, UnusableReply
from total_recall.models.strikes import Strikes
from total_recall.workspace.home import Workspace
from total_recall.workspace.plan import Plan
from total_recall.workspace.records import Record


def take_turn(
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
    actor, done = Actor(workspace, plan, facts, handled.notified_today), []
    counts = {"actions_count": len(actions), "tokens_used": model.tokens_used}
    handled.log(plan, "classification_complete", counts)
    for action in actions:
        try:
            done.append(actor.act(action) | {"insight": action.insight.id})
            handled.log(plan, "action_executed", done[-1])
        except Refused as reason:
            refusal = {"reason": str(reason), "action_type": action.kind, "content": action.content}
            handled.log(plan, "skip", refusal | {"insight": action.insight.id})
    ids = [insight.id for insight in waiting]
    strikes.clear(plan, ids)
    handled.save(plan, ids, actor.done["notify"])
    return done, actor.notices
