"""Decides which turns of a transcript become messages, and what of their text is kept."""

import os
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import cache

from total_recall.clock import parse_time
from total_recall.hosts import Host
from total_recall.hosts.transcript import Transcript
from total_recall.hosts.turn import Turn
from total_recall.lessons.runs import Run
from total_recall.sessions.message import Message
from total_recall.text.digest import digest
from total_recall.text.markers import OWN_CALL, without_context
from total_recall.text.private import without_private
from total_recall.text.redact import redact, redact_id
from total_recall.vault.tombstones import Tombstones
from total_recall.workspace.home import Workspace
from total_recall.workspace.privacy import Projects
from total_recall.workspace.records import Record

# OpenClaw is one assistant for all of a person's life, whatever folder it runs in.
GLOBAL_HOSTS = ("openclaw",)
_LESSON_DAYS = 60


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
            if runs is not None and not session.get("private") and "own_call" not in session:
                runs += filter(None, [_run_of(workspace, host.NAME, turn, projects)])
            continue
        if not _is_dialogue(turn, session):
            continue
        id = _identify(host.NAME, turn, session)
        text = tombstones.cut_from(_public_text(turn, session))
        timestamp = _time_of(turn, transcript)
        project = projects.of(turn.cwd)
        if text and project is not None:
            yield Message(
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
    transcript.redact_state()
    if any(session.get("private") for session in state.get("sessions", {}).values()):
        workspace.warn(
            f"{transcript.path}: a <private> span is open; "
            "its session is left out until you write </private>"
        )


def _shown_project(project: str, cwd: str) -> str:
    """A real folder must keep its name, or its memories would not be found from inside it."""
    return project if os.path.isdir(cwd) else redact_id(project)


def _time_of(turn: Turn, transcript: Transcript) -> datetime | None:
    """Its own, or else that of the message before it."""
    workspace, state = transcript.workspace, transcript.state
    if timestamp := parse_time(turn.time, workspace.zone):
        state["time"] = turn.time
        return timestamp
    if turn.time:
        workspace.warn(
            f"{transcript.path}: a timestamp does not name one time, so its message got that of "
            "the one before it, or of the file; write it like 2031-04-08T09:15:00Z"
        )
    previous = parse_time(state.get("time"), workspace.zone)
    return previous and min(previous, workspace.now())


def _run_of(workspace: Workspace, host: str, turn: Turn, projects: Projects) -> Run | None:
    """A lesson from long ago would have faded by now."""
    moment, project = parse_time(turn.time, workspace.zone), projects.of(turn.cwd)
    if moment is None or project is None or (workspace.now() - moment).days > _LESSON_DAYS:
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


def _public_text(turn: Turn, session: Record) -> str:
    """Only the user's own span outlasts its message: nobody else can switch memory off or on."""
    depth = session.get("private", 0)
    by_user = turn.kind == "user" and turn.origin != "external"
    if depth and not by_user:
        return ""
    text, left_open = without_private(without_context(turn.text), depth)
    # In the middle of a line the tag may only be mentioned, which must not silence a session.
    if by_user and left_open != depth and (depth or re.search(r"(?im)^<private>", turn.text)):
        session["private"] = left_open
    return text.strip()
