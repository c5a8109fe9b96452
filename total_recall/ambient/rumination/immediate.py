"""The part of rumination that waits for nothing: urgent events, and the rules over the agenda."""

from collections.abc import Iterable

from total_recall.ambient.alerts.urgency import will_alert
from total_recall.ambient.builtin.meetings import meeting_findings
from total_recall.ambient.builtin.single_events import event_insight, is_own_echo
from total_recall.ambient.builtin.work import commitments, task_finding
from total_recall.ambient.rumination.recorder import Recorder
from total_recall.core.text.display import digest
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.store.events.agenda import FAULT, KINDS, MAIL, MEETING, TASK, Agenda, key_of
from total_recall.store.events.bus import Bus, Event
from total_recall.store.events.insights import Insight
from total_recall.store.notes.notebook import working_notes

_FAULTS_SHOWN = 10
_UPCOMING_SHOWN = 8


def handle_at_once(workspace: Workspace, recorder: Recorder) -> dict[str, Event]:
    """Returns the events that are left to think about, the most important first."""
    plan, agenda = Plan(), Agenda(workspace)
    events = _read_bus(workspace, recorder.bus, plan)
    known = set(agenda.things)
    changed = agenda.update(events.values())
    handled = {key for key, event in events.items() if _needs_no_thought(workspace, agenda, event)}
    agenda.trim()
    urgent = {
        key: insight
        for key, event in events.items()
        if key not in handled and key_of(event) not in agenda.things
        if (insight := _urgent_insight(workspace, event))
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
    is_bookkeeping = event.type == "task_done" or KINDS.get(event.type) == FAULT
    return is_bookkeeping or agenda.is_outdated(event) or is_own_echo(event, workspace.paths)


def _urgent_insight(workspace: Workspace, event: Event) -> Insight | None:
    """Also for a deadline that is still far off, which a model might overlook."""
    rule = workspace.settings.thresholds.emergency
    if event.importance < rule.importance:
        return None
    insight = event_insight(event, workspace.now())
    return insight if will_alert(insight, rule) else None


def _findings(workspace: Workspace, agenda: Agenda) -> list[Insight]:
    now, zone = workspace.now(), workspace.zone
    mails = [mail for mail in agenda.of_kind(MAIL) if not mail.urgent]
    found = [
        *meeting_findings(agenda.of_kind(MEETING), mails, now, zone),
        *(task_finding(task, now, zone) for task in agenda.of_kind(TASK)),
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
    agenda.raised = {one.id: digest(one.content, str(one.importance)) for one in findings}
    return [
        insight
        for insight in findings
        if before.get(insight.id) != agenda.raised[insight.id]
        or not withdrawn.isdisjoint(insight.about)
    ]
