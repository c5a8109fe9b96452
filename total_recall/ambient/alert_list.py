"""What the user can see of alerts, and do with one: acknowledge, snooze or mute it."""

from datetime import datetime
from typing import NamedTuple

from total_recall.ambient.alerts import BUNDLED, STAGE, awaited
from total_recall.ambient.buffer import refresh_buffer
from total_recall.ambient.outbox import ASKED, Alert, enabled_channels, filled_outbox
from total_recall.ambient.reminders import future_time
from total_recall.core.clock import local_time, parse_time, stamp
from total_recall.core.text.display import as_outside, shorten
from total_recall.core.text.redact import storable
from total_recall.core.text.values import by_start
from total_recall.core.workspace.home import Report, Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import Record
from total_recall.store.events.insights import History, Insight, Signal
from total_recall.store.events.steering import ACKNOWLEDGED, MUTED, SNOOZED, Steering

SENT, WAITING, UNSENT = "sent", "waiting", "not sent"


class Row(NamedTuple):
    insight: Insight
    # One of the three above, or the kind of the user's mark.
    state: str
    detail: str
    # By quiet hours or a limit, and not by the user's wish.
    was_held: bool = False

    @property
    def why(self) -> str:
        """Why it is an alert at all."""
        insight = self.insight
        cause = "it is marked urgent" if insight.urgent else "it runs out soon"
        level = "emergency" if insight.is_emergency else "alert"
        return f"{level} at {insight.importance:.2f}, as {insight.reason or cause}"

    def to_record(self) -> Record:
        insight = self.insight
        return {
            "id": insight.id,
            "text": storable(insight.content),
            "at": stamp(insight.happened or insight.timestamp),
            "importance": insight.importance,
            "emergency": insight.is_emergency,
            "state": self.state,
            "detail": self.detail,
            "why": self.why,
        } | insight.signal._asdict()


def recent_alerts(workspace: Workspace) -> list[Row]:
    """Those of the last week, and older ones that still wait. The newest first."""
    history, steering = History(workspace), Steering(workspace)
    outbox, zone = filled_outbox(workspace, history), workspace.zone
    due, deliveries = {one.insight.id for one in outbox.due()}, dict[str, list[Record]]()
    for delivery in outbox.sent:
        deliveries.setdefault(delivery["id"], []).append(delivery)

    def row_of(insight: Insight) -> Row:
        id = insight.id
        mark, alert = steering.marks.get(id), outbox.waiting.get(id)
        if mark and steering.is_set_aside(id):
            until = f"until {local_time(mark.until, zone)}" if mark.until else ""
            return Row(insight, mark.kind, until)
        if (sent := deliveries.get(id)) and (at := parse_time(sent[-1]["at"])):
            channels = " and ".join(dict.fromkeys(one["channel"] for one in sent))
            return Row(insight, SENT, f"to {channels}, {local_time(at, zone)}")
        if alert is None:
            outcome = outbox.outcomes.get(id, "no channel took it")
            if outcome == BUNDLED:
                return Row(insight, SENT, "in a bundle", was_held=True)
            return Row(insight, UNSENT, f"since {outcome}", was_held=id not in outbox.outcomes)
        if alert.deadline <= workspace.now():
            return Row(insight, WAITING, "for a bundle, as it has expired", was_held=True)
        if id not in due:
            return Row(insight, WAITING, "for its time to come near")
        has_channel = enabled_channels(workspace)
        cause = awaited(workspace, outbox, alert) if has_channel else "a channel to be enabled"
        return Row(insight, WAITING, f"for {cause}", was_held=True)

    insights = {
        id: steering.raised(one) for id, one in history.insights.items() if outbox.knows(id)
    }
    insights |= {id: one.insight for id, one in outbox.waiting.items() if not one.is_summary}
    return sorted(map(row_of, insights.values()), key=lambda row: row.insight.timestamp)[::-1]


def list_alerts(workspace: Workspace) -> Report:
    rows, mutes, lines = recent_alerts(workspace), Steering(workspace).mutes, []
    for row in rows:
        when = local_time(row.insight.happened or row.insight.timestamp, workspace.zone)
        state = f"{row.state} {row.detail}".strip()
        lines += [f"{row.insight.id}  {when}  {shown(row.insight)}", f"    {state}; {row.why}"]
    lines = lines or ["No alerts in the last seven days."]
    lines += ["", "Muted:"] * bool(mutes) + [
        f"{one.id}  {reach_of(one.signal, one.is_emergency)}" for one in mutes
    ]
    muted = [{"id": one.id} | one.signal._asdict() for one in mutes]
    return Report("\n".join(lines), {"alerts": [row.to_record() for row in rows], "muted": muted})


def shown(insight: Insight) -> str:
    text = shorten(storable(insight.content), 300)
    return as_outside(text) if insight.origin == "external" else text


def acknowledge(workspace: Workspace, id: str) -> Report:
    insight = _mark(workspace, id, ACKNOWLEDGED)
    return Report(f"Acknowledged {insight.id}  {shown(insight)}", {"id": insight.id})


def snooze(workspace: Workspace, id: str, when: str) -> Report:
    until = future_time(workspace, when)
    insight = _mark(workspace, id, SNOOZED, until)
    text = f"{insight.id} comes again on {local_time(until, workspace.zone)}."
    return Report(text, {"id": insight.id, "until": stamp(until)})


def mute(workspace: Workspace, id: str) -> Report:
    insight = _mark(workspace, id, MUTED)
    text = f"Muted {reach_of(insight.signal, insight.is_emergency)}."
    text += f"\n`total-recall alerts unmute {insight.id}` undoes it."
    return Report(text, {"id": insight.id} | insight.signal._asdict())


def unmute(workspace: Workspace, id: str) -> Report:
    mutes = {mark.id: mark for mark in Steering(workspace).mutes}
    mark, plan = mutes[by_start(mutes, id, "mute", "alerts")], Plan()
    plan.revise_records(
        workspace.paths.alert_marks, lambda one: None if one.get("id") == mark.id else one
    )
    workspace.commit(plan)
    refresh_buffer(workspace)
    return Report(f"Unmuted {reach_of(mark.signal, mark.is_emergency)}.", {"id": mark.id})


def reach_of(signal: Signal, is_emergency: bool) -> str:
    subject = as_outside(shorten(signal.subject, 80))
    if not any(signal):
        return "this one alert"
    kind = f"from {signal.sender}" if signal.sender else f"like {subject} from {signal.source}"
    if is_emergency:
        return f"alerts {kind}, and emergencies like {subject}"
    return f"alerts {kind}, but not emergencies"


def _mark(workspace: Workspace, id: str, kind: str, until: datetime | None = None) -> Insight:
    with workspace.lock(STAGE):
        history, steering, plan = History(workspace), Steering(workspace), Plan()
        outbox = filled_outbox(workspace, history)
        known = history.insights | {id: one.insight for id, one in outbox.waiting.items()}
        insight = steering.raised(
            known[by_start(known, id, "alert of the last seven days", "alerts")]
        )
        record: Record = {"id": insight.id, "mark": kind, "at": stamp(workspace.now())}
        # The user may have named a repeat of the one that waits.
        for alert in list(outbox.waiting.values()):
            if alert.insight.episode == insight.episode:
                outbox.close(alert, "you dealt with a repeat of it")
        if until:
            record["until"] = stamp(until)
            outbox.waiting[insight.id] = Alert(insight, level=ASKED, not_before=stamp(until))
        else:
            outbox.close(Alert(insight))
        if kind == MUTED:
            record |= {"signal": insight.signal._asdict(), "emergency": insight.is_emergency}
        last = steering.marks.get(insight.id)
        if not last or (last.kind, last.until) != (kind, parse_time(record.get("until"))):
            plan.append_records(workspace.paths.alert_marks, [record])
        outbox.save(plan)
    refresh_buffer(workspace)
    return insight
