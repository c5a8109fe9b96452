"""The one way in for messages: which turns of a transcript are kept, and what of their text.

A session's private spans stay out of the archive, and so do the words by which it repeats them.
"""

import contextlib
import os
import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import NamedTuple, NoReturn

from total_recall.agents.hooks import GLOBAL_HOSTS
from total_recall.agents.hosts import Format, chat
from total_recall.agents.transcript import Transcript
from total_recall.agents.turns import Turn
from total_recall.core.clock import parse_time
from total_recall.core.errors import BadUsage, Failure
from total_recall.core.origin import PASTE_NAME
from total_recall.core.text.display import OWN_CALL, digest, without_context
from total_recall.core.text.pasted import split_pasted
from total_recall.core.text.redact import LEFT_OPEN, redact, redact_id, without_private
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.privacy import Projects
from total_recall.core.workspace.records import Record, read_json
from total_recall.store.actions import command_text, path_in_project
from total_recall.store.lessons.runs import Run
from total_recall.store.messages import PASTE_ENDING, Archive, Message
from total_recall.store.transcripts import Cursors, stored_files
from total_recall.store.vault.tombstones import Tombstones

HIDDEN = "[private]"
# In a span this short, each word is the value.
_FEW_WORDS = 2
# What a session's state holds: the number of open spans, and hashes of the words that it hides.
STATE_KEYS = ("private", "hidden", "hidden_values")

_DONE = ("command", "edit", "commit", "pull-request", "task", "title")

_FUTURE = timedelta(days=30)

# Right after the install everything is unread, and a new session cannot wait for all of it.
_LATEST_FILES = 5
_LATEST_QUEUED = 500


def public_text(text: str, session: Record, *, by_user: bool, in_one_piece: bool = False) -> str:
    """A turn as it may be stored. `session` carries what the next turn needs to know.

    Only the user's own span outlasts its message: nobody else can switch memory off or on.
    A conversation that is handed over `in_one_piece` has nothing later to lose, so there all do.
    """
    depth = session.get("private", 0)
    if depth and not (by_user or in_one_piece):
        return ""
    screened = without_private(without_context(text), depth)
    if by_user:
        session.pop("hidden", None)  # the reply is over
    if in_one_piece or (by_user and (depth or screened.opens_a_line)):
        session["private"] = screened.depth
    if by_user and session.get("hidden_values"):
        _reveal(screened.public, session)
    public = _without_echoes(screened.public, session)
    if by_user and screened.hidden.strip():
        hide_words(screened.hidden, public, session)
    return public.strip()


def hide_words(hidden: str, public: str, session: Record) -> None:
    """Values stay hidden for the session. Other words are too common, after the reply."""
    from total_recall.core.text.keywords import keys_in, keywords_in  # few sessions need it

    shown = keys_in(public)
    found = [word for word in keywords_in(hidden) if word.key not in shown]
    values = {
        word.key for word in found if word.is_code or word.is_name or len(found) <= _FEW_WORDS
    }
    session["hidden"] = sorted({_mark(word.key) for word in found})
    session["hidden_values"] = sorted({*session.get("hidden_values", ()), *map(_mark, values)})


def _reveal(public: str, session: Record) -> None:
    """A word that the user has since said openly is no longer hidden. A code still is."""
    from total_recall.core.text.keywords import keywords_in

    said = {_mark(word.key) for word in keywords_in(public) if not word.is_code}
    session["hidden_values"] = [mark for mark in session["hidden_values"] if mark not in said]


def _without_echoes(text: str, session: Record) -> str:
    marks = {*session.get("hidden", ()), *session.get("hidden_values", ())}
    if not marks:
        return text
    from total_recall.core.text.keywords import keywords_in

    kept: list[str] = []
    position = 0
    for word in keywords_in(text):
        if _mark(word.key) in marks:
            if not kept or text[position : word.start].strip():  # one mark for a run of words
                kept += [text[position : word.start], HIDDEN]
            position = max(position, word.end)
    return "".join(kept) + text[position:]


def _mark(key: str) -> str:
    return digest("private", key, length=6)


class Rewind(NamedTuple):
    host: str
    session: str
    start: datetime
    end: datetime

    def covers(self, message: Message) -> bool:
        is_own = (message.host, message.session) == (self.host, self.session)
        return is_own and self.start <= message.timestamp < self.end


@dataclass
class Findings:
    """What a reading finds beside the messages."""

    # Commands and edits to learn from, unless that is switched off.
    runs: list[Run] | None = None
    rewinds: list[Rewind] = field(default_factory=list)
    # In an upgrade, by id: the text under which an earlier release may have archived a prompt.
    earlier: dict[str, str] | None = None


def messages_of(
    transcript: Transcript, host: Format, projects: Projects, findings: Findings | None = None
) -> Iterator[Message]:
    """What is known of each session lives in the transcript's state, so a reading can resume."""
    findings = findings or Findings()
    workspace, state = transcript.workspace, transcript.state
    modified = min(datetime.fromtimestamp(os.path.getmtime(transcript.path), UTC), workspace.now())
    tombstones = Tombstones(workspace)
    shown_session, shown_project = cache(redact_id), cache(_shown_project)
    for turn in host.read(transcript):
        session = state.setdefault("sessions", {}).setdefault(shown_session(turn.session), {})
        if turn.kind == "rewind":
            start, end = (parse_time(time) for time in (int(turn.text), turn.time))
            if start and end:
                rewind = Rewind(host.NAME, shown_session(turn.session), start, end)
                findings.rewinds.append(rewind._replace(end=end.replace(microsecond=0)))
            continue
        # These may hold what a private span said, in forms that hiding its words would miss.
        is_discreet = session.get("private") or "hidden_values" in session or "own_call" in session
        if is_discreet and turn.kind in (*_DONE, "summary"):
            continue
        if turn.kind in _DONE and turn.text:
            if findings.runs is not None:
                findings.runs += filter(None, [_run_of(workspace, host.NAME, turn, projects)])
            turn = _as_archived(turn, session)
        is_misread = findings.earlier is not None and turn.kind == "wake-up" and turn.was
        if not _is_kept(turn, session) and not is_misread:
            continue
        id = _identify(host.NAME, turn, session)
        if turn.kind == "user" or (turn.kind == "plan" and turn.was):
            session["request"] = id
        if findings.earlier is not None and (turn.was or turn.kind == "user"):
            findings.earlier[id] = redact((turn.was or turn.text).strip())
        by_user = turn.kind == "user" and turn.origin != "external"
        public = public_text(turn.text or turn.was, session, by_user=by_user)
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
                type="" if turn.kind in ("user", "assistant") else turn.kind,
                branch="" if turn.branch == "HEAD" else shown_session(turn.branch),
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


def _as_archived(turn: Turn, session: Record) -> Turn:
    """A file counts once for each request, and a task or a commit once for each session."""
    if turn.kind == "command":
        return turn._replace(text=command_text(turn))
    if turn.kind == "edit":
        key = session.get("request", turn.session)
        return turn._replace(text=path_in_project(turn.text, turn.cwd), key=key, shares_key=False)
    return turn._replace(key=turn.session, shares_key=False)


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
    moment, project = parse_time(turn.time, workspace.zone), projects.of(turn.cwd, turn.remote)
    if moment is None or project is None:
        return None
    project = "" if host in GLOBAL_HOSTS else project
    run = Run.of(host, turn.session, turn.key, project, moment.timestamp())
    if turn.kind == "edit":
        return run.with_edit(turn.text, turn.cwd)
    if turn.kind != "command" or turn.status is None:
        return None
    return run.with_command(turn.text, turn.status, turn.output)


def _is_kept(turn: Turn, session: Record) -> bool:
    """False for wake-ups, for our own model calls, and for all that follows from either."""
    if turn.kind == "reset":
        session.clear()
    elif turn.kind == "wake-up":
        session["woken"] = True
    elif turn.kind == "system" or (turn.kind == "user" and "begun" not in session):
        opening = without_context(turn.text).lstrip()
        if opening.startswith(OWN_CALL):
            session["own_call"] = True
        if opening and turn.kind == "user":
            session["begun"] = True
    if turn.kind == "user" and turn.text:
        session.pop("woken", None)
    is_said = bool(turn.text) and turn.kind not in ("reset", "system")
    return is_said and "own_call" not in session and "woken" not in session


def _identify(host: str, turn: Turn, session: Record) -> str:
    kind, text = ("user", turn.was) if turn.was else (turn.kind, turn.text)
    id = digest(host, turn.key, kind, turn.name, text.strip(), length=14)
    if turn.shares_key:
        if session.get("key") != (key := digest(turn.key)):
            session.update(key=key, said={})
        times = session["said"][id] = session["said"].get(id, 0) + 1
        id = id if times == 1 else digest(id, str(times), length=14)
    return f"m-{id}"


class _Given(Transcript):
    """No file stands behind it, so nothing reaches the disk before it is redacted."""

    def __init__(self, workspace: Workspace, records: list[Record], state: Record) -> None:
        super().__init__(workspace, str(workspace.root), state)
        self._records = records
        self._place = 0

    def records(self) -> Iterator[Record]:
        for record in self._records:
            self._place += 1
            if parse_time(record["timestamp"]) is None:
                self.skip_line("needs a timestamp like 2031-04-08T09:15:00Z, or none")
            yield record

    def skip_line(self, reason: str) -> NoReturn:
        raise BadUsage(f"message {self._place} {reason}; nothing was added")


def add_messages(workspace: Workspace, records: list[Record]) -> list[str]:
    """The ids of the messages that were new. Each record needs a session and a timestamp."""
    state_file = workspace.paths.state / "cursors" / "api.json"
    with workspace.lock("archive"):
        earlier = read_json(state_file)
        given = _Given(workspace, records, {"sessions": read_json(state_file)})
        plan, archive = Plan(), Archive(workspace)
        new = archive.add(plan, messages_of(given, chat, Projects(workspace)))
        archive.enqueue(plan, new)
        # A <private> span may be closed or repeated in a later call, even in another process.
        open_spans = {
            name: kept
            for name, session in given.state["sessions"].items()
            if (kept := {key: session[key] for key in STATE_KEYS if session.get(key)})
        }
        if open_spans != earlier:
            plan.write_json(state_file, open_spans)
        workspace.commit(plan)
    return [message.id for message in new]


def unobserved_messages(workspace: Workspace) -> list[Message]:
    """The latest of them, from old to new."""
    # A rewritten transcript repeats what is archived or forgotten. The plan is never applied.
    found = [*_queued(workspace), *Archive(workspace).add(Plan(), _unread(workspace))]
    return sorted(found, key=lambda each: each.timestamp)


def _queued(workspace: Workspace) -> Iterator[Message]:
    archive = Archive(workspace)
    for day in archive.queued_days()[:2]:
        yield from archive.read(day, archive.queued(day)[-_LATEST_QUEUED:])


def _unread(workspace: Workspace) -> Iterator[Message]:
    hosts, cursors = stored_files(workspace).files, Cursors(workspace)
    for path in sorted(cursors.unread(hosts), key=_modified)[-_LATEST_FILES:]:
        # The observer reports a transcript that cannot be read.
        with (
            contextlib.suppress(OSError, ValueError, Failure, sqlite3.Error),
            Transcript(workspace, path, cursors.state(path)) as transcript,
        ):
            if host := hosts[path]:
                yield from messages_of(transcript, host, Projects(workspace))


def _modified(path: str) -> float:
    return max(
        (os.path.getmtime(name) for name in (path, f"{path}-wal") if os.path.exists(name)),
        default=0,
    )
