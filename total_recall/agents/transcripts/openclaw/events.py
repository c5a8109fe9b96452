"""OpenClaw's records, which are the same in its files and in its database."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from total_recall.agents.transcripts.actions import OpenClawActions
from total_recall.agents.transcripts.openclaw.envelope import unwrap, without_directives
from total_recall.agents.transcripts.turn import Turn, key_of, text_at, text_of
from total_recall.agents.transcripts.wake_ups import is_silence, is_wake_up
from total_recall.core.text.values import at
from total_recall.core.workspace.records import Record

_ECHO_MODELS = ("delivery-mirror", "gateway-injected")
_MACHINE_PROVENANCE = ("inter_session", "internal_system")


class Session(NamedTuple):
    id: str
    is_group: bool
    is_machine_driven: bool

    @classmethod
    def of(cls, id: str, key: str, chat_type: str = "") -> "Session":
        """`key` is like `agent:main:telegram:group:42`."""
        parts = re.sub("^agent:[^:]*:", "", key).split(":")
        return cls(
            id,
            is_group=bool({"group", "channel"} & {*parts, chat_type}),
            is_machine_driven=bool({"cron", "hook", "subagent"} & set(parts)),
        )


def turns(records: Iterable[Record], session: Session, state: Record) -> Iterator[Turn]:
    actions = OpenClawActions()
    for record in () if session.is_machine_driven else records:
        type, message = record.get("type", "message"), record.get("message")
        time = record.get("timestamp") or at(message, "timestamp")
        session_id, cwd = state.get("id") or session.id, state.get("cwd", "")
        if type == "session":
            state.update(id=text_at(record, "id"), cwd=text_at(record, "cwd"))
        elif type == "reset":
            yield Turn("reset", session_id)
        elif type == "message":
            for action in actions.of(message):
                yield action._replace(session=session_id, time=time, cwd=cwd)
            if turn := _said(message, session):
                id = text_at(record, "id")
                yield turn._replace(
                    session=session_id,
                    key=key_of(id, time, session_id),
                    shares_key=not id,
                    message_id=id,
                    time=time,
                    cwd=cwd,
                )


def _said(message: object, session: Session) -> Turn | None:
    role, text = at(message, "role"), text_of(at(message, "content"))
    if role == "user":
        return _prompt(message, text, session)
    if role == "system":
        return Turn("system", session.id, text)
    if role != "assistant" or at(message, "model") in _ECHO_MODELS:
        return None
    reply = without_directives(text)
    return None if is_silence(reply) else Turn("assistant", session.id, reply)


def _prompt(message: object, wrapped: str, session: Session) -> Turn:
    envelope = unwrap(wrapped)
    if (
        at(message, "provenance", "kind") in _MACHINE_PROVENANCE
        or is_wake_up(wrapped)
        or is_wake_up(envelope.text)
        or (envelope.was_pushed and not envelope.text)
    ):
        return Turn("wake-up", session.id)
    marks = at(message, "__openclaw")
    is_owner = at(marks, "senderIsOwner")
    if is_owner is None:  # older versions do not say, and in a group it may be anybody
        is_owner = not (session.is_group or envelope.is_group)
    if is_owner is True:
        return Turn("user", session.id, envelope.text)
    name = text_at(marks, "senderName") or envelope.sender or "Someone else"
    return Turn("user", session.id, envelope.text, name=name, origin="external")
