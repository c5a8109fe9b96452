"""rumination: first what cannot wait, by rules; then, when it is time, everything else."""

from total_recall.ambient.builtin.single_events import notable_insights
from total_recall.ambient.rumination.immediate import handle_at_once
from total_recall.ambient.rumination.pace import Pace
from total_recall.ambient.rumination.recorder import Recorder
from total_recall.ambient.rumination.urgent_watch import UrgentWatch
from total_recall.core.text.display import counted
from total_recall.core.workspace.home import Report, Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.llm.routes import routes_for, warn_if_withheld
from total_recall.llm.tasks import Strikes
from total_recall.store.events.bus import Event

STAGE = "rumination"

_SHOWN = 10


def ruminate(workspace: Workspace, trigger: str, *, retry: bool = False) -> Report:
    recorder, strikes = Recorder(workspace, trigger), Strikes(workspace, STAGE)
    pace, watch = Pace(workspace, trigger), UrgentWatch(workspace)
    queued, plan = handle_at_once(workspace, recorder), Plan()
    watch.known = queued.keys()
    strikes.clear(plan, {key for key in strikes.set_aside() if retry or key not in queued})
    workspace.commit(plan)
    at_once = recorder.events
    errors: list[str] = []
    if retry or not pace.is_cooling_down:
        errors = _think(workspace, recorder, strikes, pace, queued, watch)
        if watch.has_seen_one():
            queued, at_once = handle_at_once(workspace, recorder), recorder.events
    waiting = len(queued) - (recorder.events - at_once)
    return _report(recorder, waiting, len(strikes.set_aside()), pace, errors)


def _think(
    workspace: Workspace,
    recorder: Recorder,
    strikes: Strikes,
    pace: Pace,
    queued: dict[str, Event],
    watch: UrgentWatch,
) -> list[str]:
    plan = Plan()
    if not routes_for(workspace, STAGE):
        if queued:
            warn_if_withheld(workspace, STAGE, "the built-in rules took the events")
            pace.note_run(plan)
            strikes.clear(plan, queued)
            rest = [event for event in queued.values() if event.id not in recorder.covered]
            insights = recorder.unsaid(notable_insights(rest, workspace.now()))
            recorder.commit(plan, insights, queued.keys())
        return []
    set_aside = strikes.set_aside()
    events = {key: event for key, event in queued.items() if key not in set_aside}
    if not events and not pace.is_stale:
        return []
    # Slow to load, and most runs end above.
    from total_recall.ambient.rumination.material import background, topics_of

    topics = topics_of(background(workspace, recorder))
    if not events and not pace.has_new(topics):
        return []
    from total_recall.ambient.rumination.thinker import Thinker
    from total_recall.llm.client import Model

    thinker = Thinker(workspace, Model(workspace, STAGE), recorder, strikes, watch)
    if thinker.think(events):
        pace.note_run(plan, topics)
        workspace.commit(plan)
    return list(dict.fromkeys(thinker.errors))


def _report(
    recorder: Recorder, waiting: int, set_aside: int, pace: Pace, errors: list[str]
) -> Report:
    insights = recorder.written
    summary = f"{counted(len(insights), 'insight')} from {counted(recorder.events, 'event')}"
    if not insights and not recorder.events and not waiting:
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
        "events": recorder.events,
        "insights": [insight.to_note() for insight in insights],
        "waiting": waiting,
        "set_aside": set_aside,
    }
    return Report("\n".join(lines), data, errors)
