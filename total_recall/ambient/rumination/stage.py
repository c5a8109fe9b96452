"""rumination: first what cannot wait, by rules; then, when it is time, everything else."""

from collections.abc import Collection, Iterable
from datetime import UTC, datetime, timedelta

from total_recall.ambient.outbox import will_alert
from total_recall.ambient.rules import (
    commitments,
    event_insight,
    is_own_echo,
    meeting_findings,
    notable_insights,
    request_finding,
    task_finding,
)
from total_recall.ambient.rumination.recorder import Recorder, UrgentWatch
from total_recall.core.clock import parse_time
from total_recall.core.text.display import counted, digest
from total_recall.core.text.encoding import read_text
from total_recall.core.workspace.home import Report, Workspace, last_run
from total_recall.core.workspace.plan import Plan
from total_recall.llm.routes import routes_for, warn_if_withheld
from total_recall.llm.tasks import Strikes
from total_recall.store.events.agenda import (
    FAULT,
    KINDS,
    MAIL,
    MEETING,
    REQUEST,
    TASK,
    Agenda,
    key_of,
)
from total_recall.store.events.bus import Bus, Event
from total_recall.store.events.insights import Insight
from total_recall.store.events.steering import Steering
from total_recall.store.notes.notebook import working_notes

TRIGGERS = (
    "sensor_sweep",
    "conversation_end",
    "staleness",
    "scheduled_morning",
    "scheduled_evening",
)

STAGE = "rumination"

_FAULTS_SHOWN = 10
_UPCOMING_SHOWN = 8
_INSIGHTS_SHOWN = 10


class Pace:
    def __init__(self, workspace: Workspace, trigger: str) -> None:
        self._workspace = workspace
        self._last_run_path = workspace.paths.memory / ".rumination-last-run"
        self._topics_path = workspace.paths.state / "rumination-topics"
        last_run = parse_time(read_text(self._last_run_path)) or datetime.fromtimestamp(0, UTC)
        seconds = (workspace.now() - last_run).total_seconds()
        limits = workspace.settings.thresholds
        # A last run in the future means that the clock was set back.
        is_forced = trigger.startswith("scheduled_") or seconds < 0
        self.is_cooling_down = not is_forced and seconds < limits.rumination_cooldown_seconds
        self.is_stale = is_forced or seconds >= limits.rumination_staleness_seconds

    def has_new(self, topics: set[str]) -> bool:
        """`topics` are digests of what a model would see beside events."""
        return not topics <= set(read_text(self._topics_path).split())

    def note_run(self, plan: Plan, topics: Collection[str] = ()) -> None:
        now = self._workspace.now()
        plan.write(self._last_run_path, f"{int(now.timestamp())}\n")
        if topics:
            plan.write(self._topics_path, "".join(f"{topic}\n" for topic in sorted(topics)))


def handle_at_once(workspace: Workspace, recorder: Recorder) -> dict[str, Event]:
    """Returns the events that are left to think about, the most important first."""
    plan, agenda = Plan(), Agenda(workspace)
    events = _read_bus(workspace, recorder.bus, plan)
    known = set(agenda.things)
    changed = agenda.update(events.values())
    handled = {key for key, event in events.items() if _needs_no_thought(workspace, agenda, event)}
    agenda.trim()
    steering = Steering(workspace)
    urgent = {
        key: insight
        for key, event in events.items()
        if key not in handled and key_of(event) not in agenda.things
        if (insight := _urgent_insight(workspace, steering, event))
    }
    handled |= urgent.keys()

    findings = _findings(workspace, agenda)
    cited = {key for insight in recorder.history.insights.values() for key in insight.about}
    withdrawn = (changed & (known | cited)) | _lapsed(agenda, findings, recorder)
    news = _not_yet_raised(agenda, findings, withdrawn)
    agenda.save(plan)
    recorder.upcoming = [one for one in findings if one.tags == ("calendar",)][:_UPCOMING_SHOWN]
    recorder.covered = {source for insight in findings for source in insight.sources}
    recorder.covered |= {thing.event_id for thing in agenda.of_kind(MEETING)}
    fresh = recorder.unsaid([*urgent.values(), *recorder.follow_ups.check_in(plan)])
    recorder.commit(plan, [*fresh, *news], sorted(handled), withdrawn)
    left = (pair for pair in events.items() if pair[0] not in handled)
    return dict(sorted(left, key=lambda pair: -pair[1].importance))


def _read_bus(workspace: Workspace, bus: Bus, plan: Plan) -> dict[str, Event]:
    unread = bus.unread()
    for fault in list(unread.faults.values())[:_FAULTS_SHOWN]:
        workspace.warn(fault)
    if len(unread.faults) > _FAULTS_SHOWN:
        workspace.warn(f"{bus.path}: {len(unread.faults):,} lines were skipped in all")
    bus.mark_read(plan, unread.faults.keys())
    return unread.events


def _needs_no_thought(workspace: Workspace, agenda: Agenda, event: Event) -> bool:
    """An outdated event must not stay queued: the next run would put it back on the agenda."""
    is_bookkeeping = event.type in ("task_done", "email_settled")
    is_bookkeeping |= KINDS.get(event.type) in (FAULT, REQUEST)
    thing = agenda.things.get(key_of(event))
    is_usual = thing and thing.recurring and event.type in ("event_new", "event_upcoming")
    is_dull = is_usual or (thing and (thing.declined or thing.focus))
    return bool(
        is_bookkeeping
        or is_dull
        or agenda.is_outdated(event)
        or is_own_echo(event, workspace.paths)
    )


def _urgent_insight(workspace: Workspace, steering: Steering, event: Event) -> Insight | None:
    """Also for a deadline that is still far off, which a model might overlook."""
    rule = workspace.settings.thresholds.emergency
    if event.importance < rule.importance and not steering.asks_for(event):
        return None
    insight = event_insight(event, workspace.now())
    return insight if will_alert(steering.raised(insight), rule) else None


def _findings(workspace: Workspace, agenda: Agenda) -> list[Insight]:
    now, zone = workspace.now(), workspace.zone
    mails = [mail for mail in agenda.of_kind(MAIL) if not mail.urgent]
    found = [
        *meeting_findings(agenda.of_kind(MEETING), mails, now, zone),
        *(task_finding(task, now, zone) for task in agenda.of_kind(TASK)),
        *(request_finding(request, now) for request in agenda.of_kind(REQUEST)),
        *commitments(working_notes(workspace.paths, workspace.warn), now, zone),
    ]
    return [insight for insight in found if not insight.has_expired(now)]


def _lapsed(agenda: Agenda, findings: Iterable[Insight], recorder: Recorder) -> set[str]:
    """The ids of earlier findings that no longer hold, though they have not expired."""
    gone = agenda.raised.keys() - {insight.id for insight in findings}
    return {insight.id for insight in recorder.history.live() if insight.id in gone}


def _not_yet_raised(agenda: Agenda, findings: list[Insight], withdrawn: set[str]) -> list[Insight]:
    """A finding whose words or importance have changed is written again, under the same id."""
    before = agenda.raised
    agenda.raised = {
        one.id: digest(one.content, str(one.importance), *("minor",) * one.minor)
        for one in findings
    }
    return [
        insight
        for insight in findings
        if before.get(insight.id) != agenda.raised[insight.id]
        or not withdrawn.isdisjoint(insight.about)
    ]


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
    workspace.committed.clear()  # preconscious-select comes next, and renews what agents are told
    waiting = len(queued) - (recorder.events - at_once)
    return _report(recorder, waiting, len(strikes.set_aside()), pace, errors)


def has_work(workspace: Workspace) -> bool:
    """In a dry run, whose plan then shows what the rules would do at once."""
    pace, recorder = Pace(workspace, TRIGGERS[0]), Recorder(workspace, TRIGGERS[0])
    queued = handle_at_once(workspace, recorder)
    if pace.is_cooling_down:
        return False
    if queued.keys() - Strikes(workspace, STAGE).set_aside():
        return True
    # Whether there is anything new to think about is too slow to find out at every turn.
    last = parse_time(last_run(workspace, STAGE).get("last_run"))
    has_rested = last is None or workspace.now() - last >= timedelta(hours=1)
    return has_rested and pace.is_stale and bool(routes_for(workspace, STAGE))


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
            recorder.commit(plan, _by_rules(workspace, recorder, queued), queued.keys())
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

    thinker = Thinker(workspace, recorder, strikes, watch)
    if thinker.think(events):
        pace.note_run(plan, topics)
        workspace.commit(plan)
    elif thinker.task.is_stopped:  # they stay queued for the model, but nobody waits for it
        recorder.commit(plan, _by_rules(workspace, recorder, thinker.left), ())
    return list(dict.fromkeys(thinker.task.errors))


def _by_rules(workspace: Workspace, recorder: Recorder, events: dict[str, Event]) -> list[Insight]:
    rest = (event for event in events.values() if event.id not in recorder.covered)
    ranked = sorted(rest, key=lambda event: -event.importance)
    return recorder.unsaid(notable_insights(ranked, workspace.now()))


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
    lines = [f"  {one.importance:.2f} {one.content}" for one in insights[:_INSIGHTS_SHOWN]]
    if len(insights) > _INSIGHTS_SHOWN:
        lines.append(f"  and {len(insights) - _INSIGHTS_SHOWN:,} more")
    data = {
        "events": recorder.events,
        "insights": [insight.to_note() for insight in insights],
        "waiting": waiting,
        "set_aside": set_aside,
    }
    return Report("\n".join([f"{summary}.", *lines]), data, errors)
