"""What is done at each moment of a session."""

import time

from total_recall.agents.hooks import TRIAL, Event
from total_recall.context.hooks.prepared import Prepared, TaskQueue, log
from total_recall.context.hooks.telling import Session, Telling
from total_recall.core import limits
from total_recall.core.errors import Failure
from total_recall.core.text.display import shorten
from total_recall.store.team_files import is_trusted, is_unread, team_file

_NOTICE_CHARACTERS = 90

# Marks in a session.
_BRIEFED = "briefed"  # it has had the context
_OWED = "owed"  # it has not, or only a stale one
_PRIVATE = "private"  # the user has written a <private> span, which any command may repeat


def answer(root: str, event: Event) -> str:
    """The text for the agent, often none."""
    if event.name == TRIAL:
        from total_recall.context.hooks.telling import answer_trial

        return answer_trial(root, event)
    if event.moment in ("pause", "compaction"):
        _capture(root, event)
    if event.moment in ("", "pause"):
        return ""
    names = (event.session, event.text("agent_id")) if event.remembers else ()
    with Session(root, event.host, *names) as session:
        _follow(event, session)
        if event.moment == "compaction" or (event.moment == "start" and not event.keeps_start):
            return ""
        wants_context = event.takes_news and _OWED in session.marks
        prepared, is_fresh = _prepared(root, event, wants_context=wants_context)
        if not event.remembers:  # it asks on every turn, and reports the end of only some
            _capture(root, event)
        if prepared.brief:
            text = _tell(event, prepared, session, wants_context=wants_context)
            if wants_context:
                session.marks.add(_BRIEFED)
                session.flag(_OWED, not is_fresh and event.moment == "start")
            return text
    raise Failure("memory is not prepared yet; the agent gets it with a later prompt")


def _capture(root: str, event: Event) -> None:
    transcript = event.text("transcript_path")
    TaskQueue(root).send(capture=event.host, transcript=transcript, folder=event.folder)


def _prepare(root: str, event: Event) -> None:
    project, host, folder = event.context_key
    TaskQueue(root).send(prepare=project, host=host, folder=folder)


def _follow(event: Event, session: Session) -> None:
    """Note what the event says about the session."""
    if event.has_lost_context(session.finds_new):
        # Marks with an @ stand for what happened, not for what the agent has in mind.
        session.marks = {mark for mark in session.marks if mark == _PRIVATE or "@" in mark}
        session.marks.add(_OWED)
    if event.moment == "start" or not (event.keeps_start or _BRIEFED in session.marks):
        session.marks.add(_OWED)
    if "private" in event.text("prompt").lower():
        from total_recall.core.text.redact import without_private

        screened = without_private(event.text("prompt"))
        if screened.hidden or screened.depth:
            session.marks.add(_PRIVATE)


def _tell(event: Event, prepared: Prepared, session: Session, *, wants_context: bool) -> str:
    lessons = []
    if event.moment in ("before tool", "after tool"):
        from total_recall.interfaces.hook.tools import Tool

        tool = Tool(event)
        if event.moment == "after tool" and _PRIVATE not in session.marks:
            tool.record(prepared, session)
            if tool.ends_a_failure(session):
                _capture(prepared.head["root"], event)
        lessons = tool.lessons(prepared)
    if event.host in prepared.head["recall_off"] or not (session.is_ours and event.takes_answer):
        return ""
    telling = Telling(event, prepared, session)
    if wants_context:
        telling.add_context()
    if event.takes_news:
        telling.add_news()
    telling.add("Lessons from earlier failures", 0.2, lessons)
    related = _related(event, prepared) if event.moment == "prompt" else []
    section = telling.add("Related to this prompt", 0.2, related)
    text = telling.finish()
    if shown := section.shown():
        more = f" (and {len(shown) - 1} more)" if shown[1:] else ""
        event.notice = (
            f"Total Recall reminded the agent: {shorten(shown[0][2:], _NOTICE_CHARACTERS)}{more}"
        )
    return text


def _related(event: Event, prepared: Prepared) -> list[str]:
    import sqlite3  # no other moment needs it

    from total_recall.context.hooks.recall import related_lines

    try:
        return related_lines(event, prepared.head)
    except sqlite3.Error as error:
        log(prepared.head["root"], f"{event.host}: the index cannot be read ({error})")
        _prepare(prepared.head["root"], event)  # rebuilds a broken one
        return []


def _prepared(root: str, event: Event, *, wants_context: bool) -> tuple[Prepared, bool]:
    """What is prepared, if need be after a short wait for the helper, and whether it is fresh."""
    deadline = time.monotonic() + limits.HELPER_WAIT_SECONDS
    prepared, tasks = Prepared(root, event.context_key), TaskQueue(root)
    is_fresh = prepared.is_fresh() and not (wants_context and _lags(event, prepared, tasks))
    if not is_fresh or (wants_context and not prepared.is_exact):
        _prepare(root, event)
    # What a capture is about to add, a running session has mostly heard itself.
    can_go_on = not wants_context and (tasks.has_capture() or not event.takes_news)
    if is_fresh or (prepared.brief and can_go_on):
        return prepared, is_fresh
    if not prepared.head:
        _require_settings(root)
    tasks.wait(deadline)
    return Prepared(root, event.context_key), not tasks.are_open()


def _lags(event: Event, prepared: Prepared, tasks: TaskQueue) -> bool:
    """Whether another agent or a teammate has said something that the helper has yet to read."""
    if tasks.has_capture() or not prepared.has_heard_others(event.host):
        return True
    project, _, folder = event.context_key
    if not (folder and prepared.head["pick_up"]):
        return False
    state, path = prepared.head["state"], team_file(folder)
    is_pulled = is_unread(state, path) and is_trusted(state, path)
    return is_pulled and not prepared.excludes(folder, project)


def _require_settings(root: str) -> None:
    """Without them the helper prepares nothing. This takes less time than it needs to start."""
    from pathlib import Path

    from total_recall.core.workspace.home import Workspace

    Workspace(Path(root), dry_run=True)
