"""Claude.ai's export: a list of messages for each conversation. Attachments are left out."""

from collections.abc import Iterator

from total_recall.agents.exports import conversations, has_conversations_with
from total_recall.agents.transcript import Transcript
from total_recall.agents.turns import Kind, Turn, records_at, text_at, text_of

NAME = "claude-ai"

_KINDS: dict[str, Kind] = {"human": "user", "assistant": "assistant"}


def recognises(transcript: Transcript) -> bool:
    return has_conversations_with(transcript, "chat_messages")


def read(transcript: Transcript) -> Iterator[Turn]:
    transcript.state.clear()
    for chat in conversations(transcript):
        session = text_at(chat, "uuid")
        for message in records_at(chat, "chat_messages"):
            # `text` also holds the thoughts, so it serves only where there are no blocks.
            text = text_of(records_at(message, "content") or text_at(message, "text"))
            id, time = text_at(message, "uuid"), message.get("created_at")
            if kind := _KINDS.get(text_at(message, "sender")):
                yield Turn(kind, text, id or session, session=session, message_id=id, time=time)
        # Last, because it is made of the first prompt, of which some may be private.
        yield Turn("title", text_at(chat, "name"), session=session, time=chat.get("created_at"))
