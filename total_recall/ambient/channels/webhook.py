"""A JSON POST to any address. A receiver can tell a retry by its `id`."""

from total_recall.ambient.channels.message import PREFIX, fit, required, without_mentions
from total_recall.core import limits
from total_recall.core.outside.http import request
from total_recall.core.settings.ambient import Webhook


def send(settings: Webhook, text: str, id: str) -> None:
    body = {
        "text": fit(PREFIX + without_mentions(text), limits.WEBHOOK_CHARACTERS),
        "summary": fit(text, limits.WEBHOOK_CHARACTERS),
        "id": id,
    }
    headers = {name: value.reveal() for name, value in settings.headers.items()}
    request(
        "The webhook", "POST", required(settings.url, "webhook.url"), json=body, headers=headers
    )
