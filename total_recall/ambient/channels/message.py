"""What the channels share."""

import re

from total_recall.core.errors import BadSetting
from total_recall.core.settings.schema import Secret

# Receivers that were set up for the shell version may filter on it.
PREFIX = "AIE Alert: "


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
