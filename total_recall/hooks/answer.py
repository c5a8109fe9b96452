"""What is done at each moment of a session."""

import time

from total_recall.errors import Failure
from total_recall.hooks.errands import Errands
from total_recall.hooks.event import Event
from total_recall.hooks.prepared import Prepared
from total_recall.hooks.session import Session
from total_recall.hooks.telling import Telling

# How long the helper may take before the agent goes on with what there is.
_PATIENCE_SECONDS = 0.7

# Marks in a session: it has had the context; it has not, or only a stale one.
_BRIEFED = "briefed"
_OWED = "owed"


def answer(root: str, event: Event) -> str:
    """The text for the agent, often none."""
    if event.moment in ("pause", "compaction"):
        Errands(root).send(
            capture=event.host, transcript=event.text("transcript_path"), folder=event.folder
        )
    if event.moment in ("", "pause"):
        return ""
    # OpenClaw keeps nothing of what it is told, and asks again on every turn.
    names = () if event.host == "openclaw" else (event.session, event.text("agent_id"))
    with Session(root, event.host, *names) as session:
        if _has_lost_context(event):
            session.marks = {_OWED}
        if event.moment == "compaction" or not session.is_ours:
            return ""
        text = _tell(root, event, session)
    if text is None:
        raise Failure("memory is not prepared yet; the agent gets it with a later prompt")
    return text


def _has_lost_context(event: Event) -> bool:
    if event.moment == "start":
        return event.text("source") in ("startup", "clear", "compact")
    # Elsewhere a start follows. Gemini also announces compactions that it then finds needless.
    is_certain = event.host == "cursor" or (
        event.host == "gemini" and event.text("trigger") == "manual"
    )
    return event.moment == "compaction" and is_certain


def _tell(root: str, event: Event, session: Session) -> str | None:
    if event.moment == "start" or (event.host == "gemini" and _BRIEFED not in session.marks):
        session.marks.add(_OWED)
    # Gemini glues a start's context to the prompt, and drops both when the session is resumed.
    if event.moment == "start" and event.host == "gemini":
        return ""
    # Cursor takes no answer to a prompt, so its news comes after a tool.
    is_turn = event.moment in ("start", "prompt") or (
        event.host == "cursor" and event.name.lower() == "posttooluse"
    )
    wants_context = is_turn and _OWED in session.marks
    prepared, is_fresh = _prepared(root, event, wants_context=wants_context)
    if not prepared.brief:
        return None
    if event.host in prepared.head["recall_off"]:
        return ""
    telling = Telling(event, prepared, session)
    if wants_context:
        telling.add_context()
        session.marks.add(_BRIEFED)
        session.flag(_OWED, not is_fresh and event.moment == "start")
    if is_turn:
        telling.add_news()
    if event.moment == "prompt":
        from total_recall.hooks.recall import related_lines  # loads SQLite

        telling.add("Related to this prompt", 0.2, related_lines(event, prepared.head))
    return telling.finish()


def _prepared(root: str, event: Event, *, wants_context: bool) -> tuple[Prepared, bool]:
    """What is prepared, if need be after a short wait for the helper, and whether it is fresh."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    prepared, errands = Prepared(root, event.project), Errands(root)
    is_busy = errands.are_open()
    if prepared.is_fresh() and not (
        wants_context and (is_busy or not prepared.has_heard_others(event.host))
    ):
        return prepared, True
    errands.send(prepare=event.project)
    # A capture that is under way changes little that the same session does not know.
    if wants_context or not prepared.brief or (event.moment == "prompt" and not is_busy):
        errands.wait(deadline)
    return Prepared(root, event.project), not errands.are_open()
