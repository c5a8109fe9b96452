"""emergency-surface: sends what is due, and bundles what a limit holds back."""

from collections.abc import Callable
from datetime import datetime, time, timedelta

from total_recall.ambient.outbox import (
    ASKED,
    EMERGENCY,
    LEAD,
    LEVELS,
    ORDINARY,
    Alert,
    Outbox,
    enabled_channels,
    filled_outbox,
    in_quiet_hours,
)
from total_recall.core.clock import local_time, stamp
from total_recall.core.text.display import counted, shorten
from total_recall.core.text.redact import redact
from total_recall.core.workspace.home import Report, Workspace
from total_recall.core.workspace.records import Record
from total_recall.store.events.actions import notices
from total_recall.store.events.insights import Insight, insight_id

STAGE = "emergency-surface"
BUNDLED = "bundled"

# As many lines, as long, as the tightest channel has room for.
_LISTED, _LINE_CHARACTERS = 8, 190
# After this, words like "in two hours" would mislead.
_STALE_AFTER = timedelta(hours=1)
# How long one that is over the cap waits for company, and the least time between two bundles.
_HELD_FOR = timedelta(hours=1)
_BETWEEN_BUNDLES = timedelta(minutes=10)
# A machine that slept through the hour still sends the brief on waking.
_BRIEF_FOR = timedelta(hours=6)


def waiting_alerts(workspace: Workspace) -> int:
    """How many are due and have not reached every channel."""
    return len(filled_outbox(workspace).due()) if enabled_channels(workspace) else 0


def surface_alerts(workspace: Workspace, brief: Callable[[], str] | None = None) -> Report:
    if not enabled_channels(workspace):
        text = "No channel is enabled under `notifications`; there is nothing to do."
        return Report(text, {"sent": [], "waiting": 0})
    outbox = filled_outbox(workspace)
    for insight in outbox.too_late[:_LISTED]:
        workspace.warn(f"expired before it could be sent: {insight.content} ({insight.id})")
    _bundle(workspace, outbox)
    sent, errors = _send(workspace, outbox)
    # After the alerts, which must not wait for it or fail with it.
    if brief and _add_brief(workspace, outbox, brief):
        more, failures = _send(workspace, outbox, ASKED)
        sent, errors = sent + more, errors + failures
    outbox.save()
    waiting = outbox.due()
    summary = f"{'Would send' if workspace.dry_run else 'Sent'} {counted(len(sent), 'alert')}"
    if waiting:
        summary += f"; {len(waiting):,} waiting for {awaited(workspace, outbox, waiting[0])}"
    lines = [f"{summary}.", *(f"  {', '.join(one['channels'])}: {one['text']}" for one in sent)]
    data = {"sent": sent, "waiting": len(waiting)}
    return Report("\n".join(lines), data, list(dict.fromkeys(errors)))


def awaited(workspace: Workspace, outbox: Outbox, alert: Alert) -> str:
    """What keeps one that is due."""
    if _must_be_quiet(workspace, alert.level):
        return "the end of quiet hours"
    if alert.tries:
        return "another try"
    if outbox.room(alert.level):
        return f"the next run of {STAGE}"
    return f"a bundle, being over the {'daily cap' if alert.level == ORDINARY else 'hourly limit'}"


def _must_be_quiet(workspace: Workspace, level: str) -> bool:
    return level not in (ASKED, EMERGENCY) and in_quiet_hours(workspace)


def _divide(workspace: Workspace, outbox: Outbox) -> tuple[list[Alert], list[Alert]]:
    """Those that go now by themselves, and those that are over a limit."""
    room = {level: outbox.room(level) for level in LEVELS if not _must_be_quiet(workspace, level)}
    free, over, now = [], [], stamp(workspace.now())
    for alert in outbox.due():
        alert.due_since = alert.due_since or now
        if alert.level not in room:
            continue
        if alert.delivered or alert.is_summary:
            free.append(alert)
        elif room[alert.level]:
            # One that fails keeps its place, or lesser ones would use it up.
            room[alert.level] -= 1
            free.append(alert)
        else:
            over.append(alert)
    return free, over


def _send(workspace: Workspace, outbox: Outbox, level: str = "") -> tuple[list[Record], list[str]]:
    alerts = [one for one in _divide(workspace, outbox)[0] if level in ("", one.level)]
    if not alerts:
        return [], []
    from total_recall.ambient.sending import AlertSender  # an idle run has no use for it

    sender, sent = AlertSender(workspace, outbox), []
    wordings = notices(workspace)
    for alert in alerts:
        alert.wording = wordings.get(alert.insight.id, alert.wording)
        text = redact((alert.wording or alert.insight.content) + _age(workspace, alert))
        if reached := sender.deliver(alert, text):
            sent.append({"id": alert.insight.id, "text": text, "channels": reached})
    return sent, sender.errors


def _age(workspace: Workspace, alert: Alert) -> str:
    insight = alert.insight
    names_its_times = alert.is_summary or (
        insight.signal.type and not insight.happened and insight.built_in
    )
    happened = insight.happened or insight.timestamp
    if names_its_times or workspace.now() - happened < _STALE_AFTER:
        return ""
    return f" (as of {local_time(happened, workspace.zone)})"


def _bundle(workspace: Workspace, outbox: Outbox) -> None:
    """What is over a limit, or ran out while it was held, becomes one message."""
    now, over, missed = workspace.now(), _divide(workspace, outbox)[1], []
    for alert in outbox.expired():
        if alert.delivered or alert.is_summary:
            outbox.close(alert)
        else:
            missed.append(alert)
    emergencies = [alert for alert in over if alert.level == EMERGENCY]
    if emergencies and _has_paused(outbox, EMERGENCY, now):
        _add_bundle(workspace, outbox, emergencies, EMERGENCY)
    held = [*(alert for alert in over if alert.level != EMERGENCY), *missed]
    if not held or in_quiet_hours(workspace):
        return
    since = stamp(now - _HELD_FOR)
    is_ripe = any(alert.due_since <= since or alert.deadline <= now + LEAD for alert in held)
    is_late = (now + LEAD).astimezone(workspace.zone).date() != workspace.today()
    is_last_chance = is_late or in_quiet_hours(workspace, LEAD)
    if is_last_chance or (is_ripe and _has_paused(outbox, ORDINARY, now)):
        _add_bundle(workspace, outbox, held, ORDINARY)


def _has_paused(outbox: Outbox, level: str, now: datetime) -> bool:
    return not stamp(now - _BETWEEN_BUNDLES) < outbox.bundled.get(level, "") <= stamp(now)


def _add_bundle(workspace: Workspace, outbox: Outbox, alerts: list[Alert], level: str) -> None:
    now, zone, listed = workspace.now(), workspace.zone, alerts[:_LISTED]
    if level == EMERGENCY:
        lines = [f"{counted(len(alerts), 'more emergency', 'more emergencies')}:"]
    else:
        fate = "expired while held" if all(one.deadline <= now for one in alerts) else "held"
        lines = [f"{counted(len(alerts), 'alert')} {fate} back:"]
    for alert in listed:
        is_over = alert.deadline <= now
        age = (
            f" (expired {local_time(alert.deadline, zone)})" if is_over else _age(workspace, alert)
        )
        lines.append(f"• {shorten(alert.insight.content, _LINE_CHARACTERS)}{age}")
    if alerts[_LISTED:]:
        lines.append(f"and {len(alerts) - _LISTED:,} more; see `total-recall alerts`")
    for alert in alerts:
        outbox.close(alert, BUNDLED)
    sources = tuple(id for one in listed for id in (one.insight.id, *one.insight.sources))
    id, text = insight_id("bundle", stamp(now), *sources), "\n".join(lines)
    bundle = Insight(id, now, "observation", text, 0, now + timedelta(days=2), sources=sources)
    outbox.waiting[id] = Alert(bundle, wording=text, is_summary=True, level=level)
    outbox.bundled[level] = stamp(now)


def _add_brief(workspace: Workspace, outbox: Outbox, brief: Callable[[], str]) -> bool:
    settings = workspace.settings.notifications.brief
    now, today = workspace.now(), workspace.today()
    start = datetime.combine(today, time(settings.hour), workspace.zone)
    id, end = insight_id("brief", str(today)), start + _BRIEF_FOR
    if not settings.enabled or not start <= now < end or outbox.knows(id):
        return False
    outbox.save()
    insight = Insight(id, now, "planning", f"The brief for {today}", 0, end)
    outbox.waiting[id] = Alert(insight, wording=brief(), is_summary=True, level=ASKED)
    return True
