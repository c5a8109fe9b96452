"""A JSON POST to any address. A receiver can tell a retry by its `id`."""

from total_recall.ambient.channels.message import PREFIX, fit, required, without_mentions
from total_recall.core.outside.http import request
from total_recall.core.settings.ambient import Webhook

_MAX_LENGTH = 4000


def send(settings: Webhook, text: str, id: str) -> None:
    body = {
        "text": fit(PREFIX + without_mentions(text), _MAX_LENGTH),
        "summary": fit(text, _MAX_LENGTH),
        "id": id,
    }
    headers = {name: value.reveal() for name, value in settings.headers.items()}
    request(
        "The webhook", "POST", required(settings.url, "webhook.url"), json=body, headers=headers
    )
