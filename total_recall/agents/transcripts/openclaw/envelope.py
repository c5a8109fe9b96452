"""Takes off what OpenClaw wraps around a person's words."""

import re
from typing import NamedTuple

from total_recall.agents.transcripts.turn import text_at
from total_recall.core.workspace.records import parse_record

_INTERNAL = (
    r"(?s)<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>.*?(?:<<<END_OPENCLAW_INTERNAL_CONTEXT>>>|\Z)"
    r"|\[Chat messages since your last reply.*?(?:\[Current message[^\]]*\]|\Z)"
    r"|<active_memory_plugin>.*?(?:</active_memory_plugin>|\Z)"
)
_OUTSIDE = r"(?s)<<<EXTERNAL_UNTRUSTED_CONTENT.*?(?:<<<END_EXTERNAL_UNTRUSTED_CONTENT[^>]*>>>|\Z)"
# A marked heading, then a fenced block or else lines up to an empty one.
_BLOCK = (
    r"(?m)^(?:\[[^\]\n]{0,80}\] )?(?P<label>[A-Z][^\n]{0,80}?)"
    r"(?:⟦openclaw:ctx⟧|\((?:untrusted metadata|untrusted,|metadata, do)[^)\n]*\):)[ \t]*"
    r"(?:\n```\w*\n(?P<fenced>(?s:.*?))\n```|(?:\n.+)*)"
)
_FENCED_HEADING = (
    r"(?m)^(?P<label>Conversation info|Sender|Thread starter|Chat history since last reply"
    r"|Forwarded message context):\n```json\n(?P<fenced>(?s:.*?))\n```"
)
_SYSTEM_LINE = r"System(?: \(untrusted\))?:.*"
_STAMP = r"\[[A-Z][^\]\n]{0,200}? \d{4}-\d\d-\d\d[ T]\d\d:\d\d[^\]\n]{0,40}\]"
_NOTES = r"(?m)\[message_id: [^\]\n]{0,200}\]$|^\[media attached[^\n]*\]$"


class Envelope(NamedTuple):
    text: str
    sender: str
    is_group: bool
    # Whether it held a system event or outside content.
    was_pushed: bool


def unwrap(wrapped: str) -> Envelope:
    text, outside = re.subn(_OUTSIDE, "", re.sub(_INTERNAL, "", wrapped))
    sender, is_group = "", False
    for pattern in (_BLOCK, _FENCED_HEADING):
        for block in re.finditer(pattern, text):
            if block["label"].startswith(("Conversation info", "Sender")):
                facts = parse_record(block["fenced"] or "") or {}
                is_group |= facts.get("is_group_chat") is True
                sender = _sender(facts) or sender
        text = re.sub(pattern, "", text)
    opening = re.match(rf"(?:\s*(?:{_STAMP}|({_SYSTEM_LINE})))+", text)
    text = re.sub(_NOTES, "", text[opening.end() :] if opening else text)
    return Envelope(text.strip(), sender, is_group, bool(outside or (opening and opening[1])))


def without_directives(reply: str) -> str:
    """A reply may tell the channel how to deliver it."""
    return re.sub(rf"{_NOTES}|\[\[(?:reply_to|audio_as_voice)[^\]]{{0,200}}\]\]", "", reply).strip()


def _sender(facts: object) -> str:
    paths = (("name",), ("sender", "name"), ("label",), ("sender",), ("username",))
    return next(filter(None, (text_at(facts, *path) for path in paths)), "")
