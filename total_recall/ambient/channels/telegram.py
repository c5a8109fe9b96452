"""A message from a Telegram bot."""

import re

from total_recall.ambient.channels.message import PREFIX, fit, required, utf16_length
from total_recall.core import limits
from total_recall.core.outside.http import RequestFailed, Response, request
from total_recall.core.settings.ambient import Telegram
from total_recall.core.text.display import one_line, shorten


def send(settings: Telegram, text: str, id: str) -> None:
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
    answer = response.json()
    if not (isinstance(answer, dict) and answer.get("ok")):
        advice = _reason(response) or "; check notifications.telegram.api_url"
        raise RequestFailed(f"Telegram did not confirm the message{advice}", response)


def _reason(response: Response | None) -> str:
    answer = response and response.json()
    if not isinstance(answer, dict) or not answer.get("description"):
        return ""
    reason = f" ({shorten(one_line(str(answer['description'])), 200)})"
    details = answer.get("parameters")
    if isinstance(details, dict) and (chat := details.get("migrate_to_chat_id")):
        reason += f"; set notifications.telegram.chat_id to {chat}"
    return reason
