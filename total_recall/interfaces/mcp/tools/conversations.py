"""A conversation as an agent reports it. Even the user's lines are only the agent's word."""

from collections.abc import Sequence

from total_recall.core.text.digest import digest
from total_recall.core.text.redact import redact
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record
from total_recall.interfaces.mcp.tools.arguments import Turn
from total_recall.interfaces.mcp.tools.caller import Caller
from total_recall.store.capture.privacy import public_text
from total_recall.store.messages.message import Message
from total_recall.store.vault.tombstones import Tombstones


def as_messages(caller: Caller, turns: Sequence[Turn], project: str) -> list[Message]:
    """The same conversation gets the same ids, so sending it twice archives it once."""
    texts = _public_texts(caller.workspace, turns)
    session = f"mcp-{digest(project, *texts)}"
    return [
        Message(
            id=f"m-{digest(session, str(number), length=14)}",
            host=caller.agent or "mcp",
            session=session,
            message_id=str(number),
            timestamp=caller.workspace.now(),
            role=turn.role,
            name="An agent's report of the user" if turn.role == "user" else "",
            origin="agent",
            project=project,
            text=text,
        )
        for number, (turn, text) in enumerate(zip(turns, texts, strict=True), 1)
        if text
    ]


def as_line(message: Message) -> str:
    return f"{'Asked' if message.role == 'user' else 'Answered'}: {message.text}"


def _public_texts(workspace: Workspace, turns: Sequence[Turn]) -> list[str]:
    tombstones, session = Tombstones(workspace), Record()
    texts = (
        public_text(turn.content, session, by_user=turn.role == "user", in_one_piece=True)
        for turn in turns
    )
    return [redact(tombstones.cut_from(text)) for text in texts]
