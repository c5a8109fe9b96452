"""A message through a Discord webhook."""

import re

from total_recall.ambient.channels.message import PREFIX, fit, required
from total_recall.core import limits
from total_recall.core.outside.http import request
from total_recall.core.settings.ambient import Discord

_SUPPRESS_EMBEDS = 4
_MARKUP = r"[\\*_~`|\[<]"


def send(settings: Discord, text: str, id: str) -> None:
    url = required(settings.webhook_url, "discord.webhook_url")
    body = {
        "content": fit(PREFIX + re.sub(_MARKUP, r"\\\g<0>", text), limits.DISCORD_CHARACTERS),
        "allowed_mentions": {"parse": []},
        "flags": _SUPPRESS_EMBEDS,
    }
    # Without `wait`, Discord reports success even if it did not save the message.
    request("Discord", "POST", f"{url}{'&' if '?' in url else '?'}wait=true", json=body)
