"""What a host's reader yields, and helpers for records that may have any shape."""

import re
from collections.abc import Collection, Iterator
from typing import Any, Literal, NamedTuple

from total_recall.core.origin import Origin
from total_recall.core.text.values import at
from total_recall.core.workspace.records import Record

# A wake-up is a machine's prompt whose replies are noise too. A reset starts its session afresh.
# The text of a command is the command, and that of an edit is the file's path.
Kind = Literal["user", "assistant", "system", "wake-up", "reset", "command", "edit"]

_UUID_DIGITS = 32

_OPENINGS = (
    "[OpenClaw heartbeat poll]",
    "[OpenClaw exec completion]",
    "[OpenClaw cron wake]",
    "[OpenClaw session event]",
    "[cron:",
    "[Inter-session message]",
    "[Subagent Context]",
    "Follow the heartbeat monitor",
    "Continue the OpenClaw runtime event",
    "A new session was started via",
    "Read HEARTBEAT.md",
    "Pre-compaction memory flush",
)
_SILENCES = ("NO_REPLY", "HEARTBEAT_OK", "ANNOUNCE_SKIP", "REPLY_SKIP")

PATCHED_FILE = r"(?m)^\*\*\* (?:Add|Update|Delete) File: (.+)"


class Turn(NamedTuple):
    kind: Kind
    session: str
    text: str = ""
    # With the kind and the text, this identifies the message in every copy of its transcript.
    key: str = ""
    # Whether several messages share the key, so that equal words under it were said twice.
    shares_key: bool = False
    message_id: str = ""
    time: object = None  # as the host wrote it
    cwd: str = ""
    remote: str = ""  # of the repository in that folder, if the host recorded it
    name: str = ""
    origin: Origin = "user"  # of a prompt; a reply is always the agent's
    # How a command went.
    status: int = 0
    output: str = ""


def is_unique(id: str) -> bool:
    """Ids like "m1" recur in other sessions. A UUID does not."""
    return len(id) >= _UUID_DIGITS


def key_of(message_id: str, time: object, session: str) -> str:
    """A key that leaves out the session if it can, since resumes and forks change it."""
    return message_id if is_unique(message_id) else f"{message_id} {time or session}"


def text_at(record: Any, *keys: str) -> str:
    value = at(record, *keys)
    return str(value) if type(value) in (str, int, float) else ""


def records_at(record: Any, *keys: str) -> list[Record]:
    value = at(record, *keys)
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def text_parts(content: object) -> list[str]:
    """The prose in a string or a list of parts, without tool calls, thoughts and images."""
    parts = content if isinstance(content, list) else [content]
    texts = (part if isinstance(part, str) else _prose(part) for part in parts)
    return [text for text in texts if text]


def text_of(content: object) -> str:
    return content if isinstance(content, str) else "\n".join(text_parts(content))


def without_tags(text: str, tags: Collection[str]) -> str:
    """Remove `<tag>…</tag>` spans. One that opens a line and never closes was cut off."""
    for tag in tags:
        if f"<{tag}" in text:
            text = re.sub(rf"(?s)<{tag}\b(?:(?!<{tag}\b).)*?</{tag}>", "", text)
            text = re.sub(rf"(?ms)^<{tag}>.*", "", text)
    return text.strip()


def _prose(part: object) -> str:
    is_text = text_at(part, "type").lower() in ("", "text", "input_text", "output_text")
    return text_at(part, "text") if is_text and not at(part, "thought") else ""


def is_wake_up(prompt: str) -> bool:
    return prompt.lstrip().startswith(_OPENINGS)


def is_silence(reply: str) -> bool:
    return reply.strip(" \n*`.") in _SILENCES


def command_turns(call: str, command: str, status: object, output: str) -> Iterator[Turn]:
    if command and type(status) is int:
        yield Turn("command", "", command, key=call, status=status, output=output)


def edit_turns(call: str, paths: list[str]) -> Iterator[Turn]:
    return (Turn("edit", "", path.strip(), key=f"{call} {path}") for path in paths)
