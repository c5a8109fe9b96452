"""Decides which turns of a transcript become messages, and what of their text is kept."""

import os
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import cache

from total_recall.agents.transcripts import Host
from total_recall.agents.transcripts.transcript import Transcript
from total_recall.agents.transcripts.turn import Turn
from total_recall.core import limits
from total_recall.core.clock import parse_time
from total_recall.core.origin import PASTE_NAME
from total_recall.core.text.digest import digest
from total_recall.core.text.markers import OWN_CALL, without_context
from total_recall.core.text.pasted import split_pasted
from total_recall.core.text.private import LEFT_OPEN
from total_recall.core.text.redact import redact, redact_id
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.privacy import Projects
from total_recall.core.workspace.records import Record, read_json
from total_recall.store.capture.privacy import STATE_KEYS, hide_words, public_text
from total_recall.store.lessons.runs import Run
from total_recall.store.messages.message import PASTE_ENDING, Message
from total_recall.store.vault.tombstones import Tombstones

# OpenClaw is one assistant for all of a person's life, whatever folder it runs in.
GLOBAL_HOSTS = ("openclaw",)
_FUTURE = timedelta(days=30)


def messages_of(
    transcript: Transcript, host: Host, projects: Projects, runs: list[Run] | None = None
) -> Iterator[Message]:
    """What is known of each session lives in the transcript's state, so a reading can resume.

    The agent's commands and edits are added to `runs`.
    """
    workspace, state = transcript.workspace, transcript.state
    modified = min(datetime.fromtimestamp(os.path.getmtime(transcript.path), UTC), workspace.now())
    tombstones = Tombstones(workspace)
    shown_session, shown_project = cache(redact_id), cache(_shown_project)
    for turn in host.read(transcript):
        session = state.setdefault("sessions", {}).setdefault(shown_session(turn.session), {})
        if turn.kind in ("command", "edit"):
            # A command may hold what a private span said.
            if runs is not None and not any(map(session.get, (*STATE_KEYS, "own_call"))):
                runs += filter(None, [_run_of(workspace, host.NAME, turn, projects)])
            continue
        if not _is_dialogue(turn, session):
            continue
        id = _identify(host.NAME, turn, session)
        by_user = turn.kind == "user" and turn.origin != "external"
        public = public_text(turn.text, session, by_user=by_user)
        if (text := tombstones.cut_from(public)) != public and by_user:
            hide_words(public, text, session)  # or the reply would bring back what was rejected
        timestamp = _time_of(turn, transcript)
        project = projects.of(turn.cwd, turn.remote)
        if text and project is not None:
            if LEFT_OPEN in text and not session.get("private"):
                workspace.warn(
                    f"{transcript.path}: a <private> span is not closed, so the rest of its "
                    "message is left out"
                )
            message = Message(
                id=id,
                host=host.NAME,
                session=shown_session(turn.session),
                message_id=turn.message_id and redact_id(turn.message_id),
                timestamp=timestamp or modified,
                role="user" if turn.kind == "user" else "assistant",
                name=turn.name and redact(turn.name),
                origin=turn.origin if turn.kind == "user" else "agent",
                project="" if host.NAME in GLOBAL_HOSTS else shown_project(project, turn.cwd),
                text=redact(text),
            )
            yield from _with_paste_apart(message)
    transcript.redact_state()
    if any(session.get("private") for session in state.get("sessions", {}).values()):
        workspace.warn(
            f"{transcript.path}: a <private> span is open; "
            "its session is left out until you write </private>"
        )


def _with_paste_apart(message: Message) -> Iterator[Message]:
    typed, pasted = split_pasted(message.text) if message.origin == "user" else (message.text, "")
    if typed:
        yield replace(message, text=typed) if pasted else message
    if pasted:
        id = message.id + PASTE_ENDING * bool(typed)
        yield replace(message, id=id, name=PASTE_NAME, origin="external", text=pasted)


def _shown_project(project: str, cwd: str) -> str:
    """A real folder must keep its name, or its memories would not be found from inside it."""
    return project if os.path.isdir(cwd) else redact_id(project)


def _time_of(turn: Turn, transcript: Transcript) -> datetime | None:
    """Its own, or else that of the message before it."""
    workspace, state = transcript.workspace, transcript.state
    if timestamp := parse_time(turn.time, workspace.zone):
        if timestamp > workspace.now() + _FUTURE and timestamp > _last_seen(workspace) + _FUTURE:
            return parse_time(state.get("time"), workspace.zone)  # its writer's clock was wrong
        state["time"] = turn.time
        return timestamp
    if turn.time:
        workspace.warn(
            f"{transcript.path}: a timestamp does not name one time, so its message got that of "
            "the one before it, or of the file; write it like 2031-04-08T09:15:00Z"
        )
    previous = parse_time(state.get("time"), workspace.zone)
    return previous and min(previous, workspace.now())


def _last_seen(workspace: Workspace) -> datetime:
    """Later than now if it is our own clock that is wrong."""
    return parse_time(read_json(workspace.paths.clock).get("seen")) or workspace.now()


def _run_of(workspace: Workspace, host: str, turn: Turn, projects: Projects) -> Run | None:
    """A lesson from long ago would have faded by now."""
    moment, project = parse_time(turn.time, workspace.zone), projects.of(turn.cwd, turn.remote)
    if moment is None or project is None or (workspace.now() - moment).days > limits.LESSON_DAYS:
        return None
    project = "" if host in GLOBAL_HOSTS else project
    run = Run.of(host, turn.session, turn.key, project, moment.timestamp())
    if turn.kind == "edit":
        return run.with_edit(turn.text, turn.cwd)
    return run.with_command(turn.text, turn.status, turn.output)


def _is_dialogue(turn: Turn, session: Record) -> bool:
    """False for wake-ups, for our own model calls, and for the replies to either."""
    if turn.kind == "assistant":
        return bool(turn.text) and "own_call" not in session and "woken" not in session
    if turn.kind == "reset":
        session.clear()
    elif turn.kind == "wake-up":
        session["woken"] = True
    elif turn.kind == "system" or "begun" not in session:
        opening = without_context(turn.text).lstrip()
        if opening.startswith(OWN_CALL):
            session["own_call"] = True
        if opening and turn.kind == "user":
            session["begun"] = True
    if turn.kind == "user":
        session.pop("woken", None)
    return turn.kind == "user" and "own_call" not in session


def _identify(host: str, turn: Turn, session: Record) -> str:
    id = digest(host, turn.key, turn.kind, turn.name, turn.text.strip(), length=14)
    if turn.shares_key:
        if session.get("key") != (key := digest(turn.key)):
            session.update(key=key, said={})
        times = session["said"][id] = session["said"].get(id, 0) + 1
        id = id if times == 1 else digest(id, str(times), length=14)
    return f"m-{id}"
