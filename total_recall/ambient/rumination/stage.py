"""rumination: first what cannot wait, by rules; then, when it is time, everything else."""

from total_recall.ambient.builtin.single_events import notable_insights
from total_recall.ambient.rumination.doorbell import Doorbell
from total_recall.ambient.rumination.journal import STAGE, Journal
from total_recall.ambient.rumination.pace import Pace
from total_recall.ambient.rumination.reflex import react
from total_recall.events.event import Event
from total_recall.models.routes import routes_for, warn_if_withheld
from total_recall.models.strikes import Strikes
from total_recall.text.display import counted
from total_recall.workspace.home import Workspace
from total_recall.workspace.plan import Plan
from total_recall.workspace.report import Report

_SHOWN = 10


def ruminate(workspace: Workspace, trigger: str, *, retry: bool = False) -> Report:
    journal, strikes = Journal(workspace, trigger), Strikes(workspace, STAGE)
    pace, bell = Pace(workspace, trigger), Doorbell(workspace)
    queued, plan = react(workspace, journal), Plan()
    bell.known = queued.keys()
    strikes.clear(plan, {key for key in strikes.set_aside() if retry or key not in queued})
    workspace.commit(plan)
    at_once = journal.events
    errors: list[str] = []
    try:
        if retry or not pace.is_cooling_down:
            errors = _consider(workspace, journal, strikes, pace, queued, bell)
            if bell.has_rung():
                queued, at_once = react(workspace, journal), journal.events
    finally:
        if journal.has_news:
            from total_recall.ambient.buffer.stage import refresh_buffer

            refresh_buffer(workspace)
    waiting = len(queued) - (journal.events - at_once)
    return _report(journal, waiting, len(strikes.set_aside()), pace, errors)


def _consider(
    workspace: Workspace,
    journal: Journal,
    strikes: Strikes,
    pace: Pace,
    queued: dict[str, Event],
    bell: Doorbell,
) -> list[str]:
    plan = Plan()
    if not routes_for(workspace, STAGE):
        if queued:
            warn_if_withheld(workspace, STAGE, "the built-in rules took the events")
            pace.note_run(plan)
            strikes.clear(plan, queued)
            rest = [event for event in queued.values() if event.id not in journal.covered]
            insights = journal.unsaid(notable_insights(rest, workspace.now()))
            journal.commit(plan, insights, queued.keys())
        return []
    set_aside = strikes.set_aside()
    events = {key: event for key, event in queued.items() if key not in set_aside}
    if not events and not pace.is_stale:
        return []
    # Slow to load, and most runs end above.
    from total_recall.ambient.rumination.material import background, topics_of

    topics = topics_of(background(workspace, journal))
    if not events and not pace.has_new(topics):
        return []
    from total_recall.ambient.rumination.thinker import Thinker
    from total_recall.models.door import Model

    thinker = Thinker(workspace, Model(workspace, STAGE), journal, strikes, bell)
    if thinker.think(events):
        pace.note_run(plan, topics)
        workspace.commit(plan)
    return list(dict.fromkeys(thinker.errors))


def _report(
    journal: Journal, waiting: int, set_aside: int, pace: Pace, errors: list[str]
) -> Report:
    insights = journal.written
    summary = f"{counted(len(insights), 'insight')} from {counted(journal.events, 'event')}"
    if not insights and not journal.events and not waiting:
        summary = "Nothing new"
    if waiting > set_aside:
        reason = " for the cooldown" if pace.is_cooling_down else ""
        summary += f"; {waiting - set_aside:,} waiting{reason}"
    if set_aside:
        summary += f"; {set_aside:,} set aside until `rumination --retry`"
    lines = [f"{summary}.", *(f"  {one.importance:.2f} {one.content}" for one in insights[:_SHOWN])]
    if len(insights) > _SHOWN:
        lines.append(f"  and {len(insights) - _SHOWN:,} more")
    data = {
        "events": journal.events,
        "insights": [insight.to_note() for insight in insights],
        "waiting": waiting,
        "set_aside": set_aside,
    }
    return Report("\n".join(lines), data, errors)
