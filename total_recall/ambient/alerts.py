"""emergency-surface: sends what is due, and holds back what must wait."""

from datetime import timedelta

from total_recall.ambient.outbox import Alert, Outbox, deadline, enabled_channels, in_quiet_hours
from total_recall.core.clock import local_time, stamp
from total_recall.core.text.display import counted, shorten
from total_recall.core.text.redact import redact
from total_recall.core.workspace.home import Report, Workspace
from total_recall.core.workspace.records import Record
from total_recall.store.events.actions import notices
from total_recall.store.events.insights import History, Insight, insight_id

STAGE = "emergency-surface"

_LISTED_IN_SUMMARY = 8
# After this, words like "in two hours" would mislead.
_STALE_AFTER = timedelta(hours=1)


def waiting_alerts(workspace: Workspace) -> int:
    """How many are due and have not reached every channel."""
    return len(_filled_outbox(workspace).due()) if enabled_channels(workspace) else 0


def surface_alerts(workspace: Workspace) -> Report:
    channels = enabled_channels(workspace)
    if not channels:
        text = "No channel is enabled under `notifications`; there is nothing to do."
        return Report(text, {"sent": [], "waiting": 0})
    outbox = _filled_outbox(workspace)
    for insight in outbox.too_late[:_LISTED_IN_SUMMARY]:
        workspace.warn(f"expired before it could be sent: {insight.content} ({insight.id})")
    is_quiet = in_quiet_hours(workspace)
    _close_expired(workspace, outbox, may_send=not is_quiet)
    sent, errors = ([], []) if is_quiet else _send_due(workspace, outbox, channels)
    outbox.save()
    waiting = len(outbox.due())
    summary = f"{'Would send' if workspace.dry_run else 'Sent'} {counted(len(sent), 'alert')}"
    if waiting:
        summary += f"; {waiting:,} waiting for {_awaited(outbox, is_quiet)}"
    lines = [f"{summary}.", *(f"  {', '.join(one['channels'])}: {one['text']}" for one in sent)]
    return Report("\n".join(lines), {"sent": sent, "waiting": waiting}, errors)


def _filled_outbox(workspace: Workspace) -> Outbox:
    outbox = Outbox(workspace)
    outbox.take_in(History(workspace))
    return outbox


def _awaited(outbox: Outbox, is_quiet: bool) -> str:
    if is_quiet:
        return "the end of quiet hours"
    return "another try" if outbox.room_today() else "room under the daily cap"


def _send_due(
    workspace: Workspace, outbox: Outbox, channels: list[str]
) -> tuple[list[Record], list[str]]:
    due = outbox.due()
    if not due:
        return [], []
    from total_recall.ambient.sending import AlertSender  # an idle run has no use for it

    sender, sent = AlertSender(workspace, outbox, channels), []
    # One that fails keeps its place under the cap, or lesser ones would use it up.
    room, wordings = outbox.room_today(), notices(workspace)
    for alert in due:
        alert.wording = wordings.get(alert.insight.id, alert.wording)
        if not alert.delivered and not alert.is_summary:
            if not room:
                continue
            room -= 1
        text = _text(workspace, alert)
        if reached := sender.deliver(alert, text):
            sent.append({"id": alert.insight.id, "text": text, "channels": reached})
    return sent, list(dict.fromkeys(sender.errors))


def _text(workspace: Workspace, alert: Alert) -> str:
    text, noticed = alert.wording or alert.insight.content, alert.insight.timestamp
    names_its_times = alert.is_summary or (alert.insight.built_in and alert.insight.about)
    if workspace.now() - noticed >= _STALE_AFTER and not names_its_times:
        text += f" (as of {local_time(noticed, workspace.zone)})"
    return redact(text)


def _close_expired(workspace: Workspace, outbox: Outbox, *, may_send: bool) -> None:
    """What ran out while it was held is told in one message, at most once a day."""
    missed = []
    for alert in outbox.expired():
        if alert.delivered or alert.is_summary:
            outbox.close(alert)
        else:
            missed.append(alert)
    if not missed:
        return
    summary = _summary(workspace, [alert.insight for alert in missed])
    ids = ", ".join(alert.insight.id for alert in missed[:_LISTED_IN_SUMMARY])
    workspace.warn(f"{' '.join(summary.content.splitlines())} ({ids})")
    if may_send and outbox.room_today() and not outbox.summarised_today:
        for alert in missed:
            outbox.close(alert)
        outbox.waiting[summary.id] = Alert(summary, wording=summary.content, is_summary=True)
        outbox.summarised_today = True


def _summary(workspace: Workspace, missed: list[Insight]) -> Insight:
    missed = sorted(missed, key=lambda insight: -insight.importance)
    lines = [
        f"{counted(len(missed), 'alert')} expired while held back:",
        *(
            f"• {shorten(insight.content, 160)} "
            f"(expired {local_time(deadline(insight), workspace.zone)})"
            for insight in missed[:_LISTED_IN_SUMMARY]
        ),
    ]
    if len(missed) > _LISTED_IN_SUMMARY:
        lines.append(f"and {len(missed) - _LISTED_IN_SUMMARY:,} more")
    now = workspace.now()
    id = insight_id("expired", stamp(now))
    listed = missed[:_LISTED_IN_SUMMARY]
    sources = tuple(source for one in listed for source in (one.id, *one.sources))
    expires = now + timedelta(days=2)
    return Insight(id, now, "observation", "\n".join(lines), 0, expires, sources=sources)
