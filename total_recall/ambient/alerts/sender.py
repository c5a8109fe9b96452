"""Takes alerts from the outbox to the channels."""

from datetime import timedelta

from total_recall.ambient.alerts.outbox import Alert, Outbox
from total_recall.ambient.channels import send
from total_recall.core.clock import stamp
from total_recall.core.errors import BadSetting, Failure
from total_recall.core.outside.http import RequestFailed
from total_recall.core.workspace.home import Workspace

# The service is fine, and objects to this one message.
_REFUSED = (400, 413, 422)
# Discord bans those who keep calling a webhook that was deleted.
_GONE = (404, 410)
_LONGEST_PAUSE_SECONDS = 86400


class AlertSender:
    def __init__(self, workspace: Workspace, outbox: Outbox, channels: list[str]) -> None:
        self._workspace = workspace
        self._outbox = outbox
        self._channels = channels
        self._down: set[str] = set()
        self.errors: list[str] = []

    def deliver(self, alert: Alert, text: str) -> list[str]:
        """Try each channel that lacks the alert and is ready for it. Returns those that took it."""
        now = stamp(self._workspace.now())
        ready = [
            channel
            for channel in alert.open_channels(self._channels)
            if channel not in self._down
            and self._outbox.paused_until.get(channel, "") <= now
            and alert.retry_at.get(channel, "") <= now
        ]
        reached = [channel for channel in ready if self._try(alert, channel, text)]
        if not alert.open_channels(self._channels):
            if missed := [name for name in self._channels if name not in alert.delivered]:
                self.errors.append(f"gave up sending to {' and '.join(missed)}: {text}")
            self._outbox.close(alert)
        return reached

    def _try(self, alert: Alert, channel: str, text: str) -> bool:
        alert.count_try(channel, self._workspace.now())
        if not self._workspace.dry_run:
            self._outbox.save()  # so that retries are bounded even if each one kills us
            try:
                send(self._workspace, channel, text, alert.insight.id)
            except Failure as error:
                self._note_failure(alert, channel, error)
                return False
        self._outbox.count_delivery(alert, channel)
        if not self._workspace.dry_run:
            self._outbox.save()
        return True

    def _note_failure(self, alert: Alert, channel: str, error: Failure) -> None:
        self.errors.append(str(error))
        status = None
        if isinstance(error, BadSetting):  # nothing was sent, so this was no try
            alert.tries[channel] -= 1
            alert.retry_at.pop(channel, None)
        if isinstance(error, RequestFailed):
            status = error.response and error.response.status
            if error.retry_after:
                pause = timedelta(seconds=min(error.retry_after, _LONGEST_PAUSE_SECONDS))
                self._outbox.paused_until[channel] = stamp(self._workspace.now() + pause)
        if status in _GONE and channel == "discord":
            alert.give_up(channel)
        if status not in _REFUSED:
            self._down.add(channel)
