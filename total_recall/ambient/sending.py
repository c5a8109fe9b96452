"""Takes alerts from the outbox to the channels by which the user is reached."""

import logging
import re
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from total_recall.ambient.outbox import EMERGENCY, Alert, Outbox, enabled_channels
from total_recall.core import limits
from total_recall.core.clock import stamp
from total_recall.core.errors import BadSetting, Failure, how_to_add
from total_recall.core.outside.http import Job, RequestFailed, Response, request
from total_recall.core.settings.ambient import Apprise, Discord, Telegram, Webhook
from total_recall.core.settings.schema import Package, Secret, load_package, package_faults
from total_recall.core.text.display import one_line, shorten
from total_recall.core.text.redact import redact
from total_recall.core.text.values import at
from total_recall.core.workspace.home import Workspace
from total_recall.extend import Channel

# Receivers that were set up for the shell version may filter on it.
PREFIX = "AIE Alert: "

_SUPPRESS_EMBEDS = 4
# Discord keeps a backslash inside a link, so the first group is left as it is.
_MARKUP = r"(https?://[^\s\\*`|\[\]<>]+)|[\\*_~`|\[<]"

_PACKAGE_SECONDS = 60

# The service is fine, and objects to this one message.
_REFUSED = (400, 413, 422)
# Discord bans those who keep calling a webhook that was deleted.
_GONE = (404, 410)
_LONGEST_PAUSE_SECONDS = 86400


def required(value: Secret | str, key: str) -> str:
    text = (value.reveal() if isinstance(value, Secret) else value).strip()
    if not text:
        raise BadSetting(f"notifications.{key} is empty; set it, or switch the channel off")
    return text


def fit(text: str, units: int) -> str:
    """Cut to a length in UTF-16 units, which is how the chat services count."""
    if utf16_length(text) <= units:
        return text
    return text.encode("utf-16-le")[: (units - 1) * 2].decode("utf-16-le", "ignore") + "…"


def utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


def without_mentions(text: str) -> str:
    """For receivers that we know nothing about: Slack's `<!channel>` and anybody's `@name`."""
    return re.sub(r"(?<![\w.])@(?=\w)|<(?=[!@#]|\w+:)", "\\g<0>\u200b", text)


def _telegram(settings: Telegram, text: str, id: str) -> None:
    token = required(settings.bot_token, "telegram.bot_token")
    chat = required(settings.chat_id, "telegram.chat_id")
    text = fit(PREFIX + text, limits.TELEGRAM_CHARACTERS)
    body: dict[str, object] = {
        "chat_id": chat,
        "text": text,
        "link_preview_options": {"is_disabled": True},
    }
    if re.search(r"(?<!\w)@\w", text):  # Telegram finds mentions in plain text, but not in code
        body["entities"] = [{"type": "code", "offset": 0, "length": utf16_length(text)}]
    url = f"{settings.api_url.strip().rstrip('/')}/bot{token}/sendMessage"
    try:
        response = request("Telegram", "POST", url, json=body)
    except RequestFailed as error:
        raise RequestFailed(f"{error}{_reason(error.response)}", error.response) from None
    if not at(response.json(), "ok"):
        advice = _reason(response) or "; check notifications.telegram.api_url"
        raise RequestFailed(f"Telegram did not confirm the message{advice}", response)


def _reason(response: Response | None) -> str:
    answer = response and response.json()
    if not (description := at(answer, "description")):
        return ""
    reason = f" ({shorten(one_line(str(description)), 200)})"
    if chat := at(answer, "parameters", "migrate_to_chat_id"):
        reason += f"; set notifications.telegram.chat_id to {chat}"
    return reason


def _discord(settings: Discord, text: str, id: str) -> None:
    url = required(settings.webhook_url, "discord.webhook_url")
    escaped = re.sub(_MARKUP, lambda found: found[1] or f"\\{found[0]}", text)
    body = {
        "content": fit(PREFIX + escaped, limits.DISCORD_CHARACTERS),
        "allowed_mentions": {"parse": []},
        "flags": _SUPPRESS_EMBEDS,
    }
    # Without `wait`, Discord reports success even if it did not save the message.
    request("Discord", "POST", f"{url}{'&' if '?' in url else '?'}wait=true", json=body)


def _webhook(settings: Webhook, text: str, id: str) -> None:
    """A JSON POST to any address. A receiver can tell a retry by its `id`."""
    body = {
        "text": fit(PREFIX + without_mentions(text), limits.WEBHOOK_CHARACTERS),
        "summary": fit(text, limits.WEBHOOK_CHARACTERS),
        "id": id,
    }
    headers = {name: value.reveal() for name, value in settings.headers.items()}
    request(
        "The webhook", "POST", required(settings.url, "webhook.url"), json=body, headers=headers
    )


def _apprise(settings: Apprise, text: str, id: str) -> None:
    """Any service that Apprise knows."""
    try:
        import apprise
    except ImportError:
        raise BadSetting(f"notifications.apprise needs an extra; {how_to_add('apprise')}") from None
    logging.getLogger("apprise").disabled = True  # it logs addresses, which hold passwords
    services = apprise.Apprise()
    for number, url in enumerate(required(settings.urls, "apprise.urls").split(), 1):
        if not services.add(url):
            raise BadSetting(f"address {number} of notifications.apprise.urls is not Apprise's")
    body = fit(PREFIX + without_mentions(text), limits.APPRISE_CHARACTERS)
    if not services.notify(body=body, body_format=apprise.NotifyFormat.TEXT):
        raise Failure("Apprise could not deliver; try each address with `apprise -vv -b test`")


def _package(name: str, settings: Package, text: str, id: str) -> None:
    def deliver() -> None:
        channel: Channel = load_package("channels", name)
        with package_faults():
            channel.send(settings.revealed(), text, id)

    job = Job(deliver)
    try:
        if not job.wait(_PACKAGE_SECONDS):
            raise Failure(f"it did not finish in {_PACKAGE_SECONDS} s")
        job.result()
    except Failure as error:
        error.args = (f"notifications.packages.{name}: {error}",)
        raise


# By their sections of the settings.
_SENDERS: dict[str, Callable[[Any, str, str], None]] = {
    "telegram": _telegram,
    "discord": _discord,
    "webhook": _webhook,
    "apprise": _apprise,
}


def send(
    workspace: Workspace, channel: str, text: str, id: str, *, is_emergency: bool = False
) -> None:
    """Raises Failure unless the service took the message."""
    kind, _, name = channel.partition(".")
    settings = getattr(workspace.settings.notifications, kind)
    if name:
        _package(name, settings[name], redact(text), id)
    elif kind == "desktop":
        from total_recall.core.outside.desktop import notify

        notify(redact(text), workspace.variables, stays=is_emergency)
    else:
        _SENDERS[kind](settings, redact(text), id)


def send_test_alert(workspace: Workspace) -> list[str]:
    return send_now(workspace, "This is a test. Alerts from Total Recall reach you.", "test")


def send_now(workspace: Workspace, text: str, id: str) -> list[str]:
    """Try every enabled channel, whatever the hour and the cap. Returns what failed."""
    errors = []
    for channel in [] if workspace.dry_run else enabled_channels(workspace):
        try:
            send(workspace, channel, text, id)
        except Failure as error:
            errors.append(redact(str(error)))
    return errors


class AlertSender:
    def __init__(self, workspace: Workspace, outbox: Outbox) -> None:
        self._workspace = workspace
        self._outbox = outbox
        self._channels = enabled_channels(workspace)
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
                is_emergency = alert.level == EMERGENCY
                send(self._workspace, channel, text, alert.delivery_id, is_emergency=is_emergency)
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
