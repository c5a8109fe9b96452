"""The words of one Cursor message, whichever of its three formats held it."""

import re

from total_recall.agents.transcripts.turn import Kind, Turn, without_tags

_INJECTED_TAGS = (
    "attached_files",
    "additional_data",
    "system_reminder",
    "system_notification",
    "user_info",
    "timestamp",
)


def turn(role: object, text: str, session: str, cwd: str) -> Turn | None:
    if role not in ("user", "assistant"):
        return None
    kind: Kind = "user" if role == "user" else "assistant"
    words = _typed(text) if kind == "user" else text.replace("[REDACTED]", "").strip()
    if not words:
        return None
    return Turn(kind, session, words, key=session, shares_key=True, cwd=cwd)


def _typed(text: str) -> str:
    text = without_tags(text, _INJECTED_TAGS)
    queries = re.findall(r"(?s)<user_query>(.*?)(?:</user_query>|\Z)", text)
    return "\n".join(query.strip() for query in queries) if queries else text
