"""ChatGPT's export: a tree of messages for each conversation, of which one branch was kept."""

import re
from collections.abc import Iterator

from total_recall.agents.exports import conversations, has_conversations_with
from total_recall.agents.transcript import Transcript
from total_recall.agents.turns import Turn, text_at
from total_recall.core.text.values import at
from total_recall.core.workspace.records import Record

NAME = "chatgpt"

_CITATION = "\ue200[^\ue200\ue201]*\ue201"


def recognises(transcript: Transcript) -> bool:
    return has_conversations_with(transcript, "mapping")


def read(transcript: Transcript) -> Iterator[Turn]:
    transcript.state.clear()
    for chat in conversations(transcript):
        session = text_at(chat, "conversation_id") or text_at(chat, "id")
        time = chat.get("create_time")
        for message in _kept_branch(chat):
            role, id = at(message, "author", "role"), text_at(message, "id")
            time = at(message, "create_time") or time
            is_hidden = at(message, "metadata", "is_visually_hidden_from_conversation")
            is_said = at(message, "recipient") in (None, "all") and not is_hidden
            if is_said and role in ("user", "assistant"):
                yield Turn(role, _text(message), id or session).placed(session, id, time, cwd="")
        # Last, because it is made of the first prompt, of which some may be private.
        yield Turn("title", text_at(chat, "title"), session=session, time=time)


def _kept_branch(chat: Record) -> list[object]:
    nodes: dict[str, object] = {}
    mapping = chat["mapping"] if isinstance(chat.get("mapping"), dict) else {}
    id = text_at(chat, "current_node") or next(reversed(mapping), "")
    while id not in nodes and (node := mapping.get(id)):
        nodes[id], id = at(node, "message"), text_at(node, "parent")
    return list(reversed(nodes.values()))


def _text(message: object) -> str:
    parts = at(message, "content", "parts")
    is_text = at(message, "content", "content_type") in ("text", "multimodal_text")
    texts = (
        text_at(part, "text")
        if at(part, "content_type") == "audio_transcription"
        else text_at(part)
        for part in (parts if is_text and isinstance(parts, list) else ())
    )
    return re.sub(_CITATION, "", "\n".join(filter(None, texts)))
