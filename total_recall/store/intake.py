"""The one way in for messages: which turns of a transcript are kept, and what of their text.

A session's private spans stay out of the archive, and so do the words by which it repeats them.
"""

import contextlib
import os
import sqlite3
from collections.abc import Collection, Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import cache, cached_property
from typing import NoReturn

from total_recall.agents.hooks import GLOBAL_HOSTS
from total_recall.agents.hosts import HOSTS, Host, chat, detect, packaged_hosts
from total_recall.agents.transcript import TOO_LONG, Transcript
from total_recall.agents.turns import Turn
from total_recall.core import limits
from total_recall.core.clock import parse_time
from total_recall.core.errors import BadUsage, Failure
from total_recall.core.origin import PASTE_NAME
from total_recall.core.text.display import OWN_CALL, digest, first_few, without_context
from total_recall.core.text.encoding import read_text
from total_recall.core.text.pasted import split_pasted
from total_recall.core.text.redact import LEFT_OPEN, redact, redact_id, without_private
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.privacy import Projects
from total_recall.core.workspace.records import Record, read_json
from total_recall.store.lessons import runs
from total_recall.store.lessons.runs import Run
from total_recall.store.lessons.signatures import WAITING
from total_recall.store.messages import PASTE_ENDING, Archive, Message
from total_recall.store.transcripts import DATABASES, Cursors, stored_files
from total_recall.store.vault.tombstones import Tombstones

HIDDEN = "[private]"
# In a span this short, each word is the value.
_FEW_WORDS = 2
# What a session's state holds: the number of open spans, and hashes of the words that it hides.
STATE_KEYS = ("private", "hidden", "hidden_values")

_FUTURE = timedelta(days=30)

# Right after the install everything is unread, and a new session cannot wait for all of it.
_LATEST_FILES = 5
_LATEST_QUEUED = 500

_BATCH_MESSAGES = 10_000
_BATCH_CHARACTERS = 8_000_000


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


def last_session(unobserved: list[Message], projects: Collection[str]) -> list[Message]:
    messages = [each for each in unobserved if each.project in projects]
    return [
        each
        for each in messages
        if (each.host, each.session) == (messages[-1].host, messages[-1].session)
    ]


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


class Intake:
    """A file's cursor is committed with its last messages.

    After an interruption the file that was open is read again, and its ids keep out repeats.
    """

    def __init__(self, workspace: Workspace, cursors: Cursors, named: Collection[str]) -> None:
        """`named` are the paths that the user typed."""
        self.files = self.messages = self.skipped_lines = 0
        self.errors: list[str] = []
        self.unsaved: list[Message] = []
        self._workspace = workspace
        self._cursors = cursors
        self._named = named
        self._archive = Archive(workspace)
        self._projects = Projects(workspace)
        self._shell_run = parse_time(read_text(workspace.paths.memory / ".observer-last-run"))
        self._unknown: list[str] = []
        self._batch: list[Message] = []
        self._runs: list[runs.Run] = []
        self._characters = 0
        self._observed: set[str] = set()

    def read(self, path: str, version: str, host: Host | None) -> None:
        for message in self._messages(path, version, host):
            is_full = len(self._batch) >= _BATCH_MESSAGES or self._characters >= _BATCH_CHARACTERS
            if is_full and not message.is_pasted and not self._workspace.dry_run:
                self._commit()  # never between a turn and its paste
            if self._shell_version_observed(message, path):
                self._observed.add(message.id)
            self._batch.append(message)
            self._characters += len(message.text)

    def finish(self) -> None:
        self._commit()
        if self._unknown:
            self._workspace.warn(f"left out, in no known format: {first_few(self._unknown)}")

    def _messages(self, path: str, version: str, host: Host | None) -> Iterator[Message]:
        transcript = Transcript(self._workspace, path, self._cursors.state(path))
        try:
            with transcript:
                host = host or next((h for h in self._packaged if h.recognises(transcript)), None)
                if host is None or host.NAME == chat.NAME:
                    host = detect(transcript) or host
                if host is None:
                    self._refuse(transcript)
                    return
                learning = self._runs if self._workspace.settings.hooks.lessons else None
                yield from messages_of(transcript, host, self._projects, learning)
        except OSError as error:
            self.errors.append(f"{path}: {error.strerror or error}; check that you can read it")
        except (ValueError, sqlite3.Error) as error:
            self.errors.append(f"{path}: {error}; if this lasts, repair it or move it away")
        except Failure as error:
            self.errors.append(f"{path}: {error}")
        else:
            self.files += 1
            self._cursors.advance(path, version, transcript.state)
        if skipped := transcript.skipped:
            self.skipped_lines += len(skipped)
            self._workspace.warn(f"{path}: skipped {len(skipped):,}: {first_few(skipped)}")

    @cached_property
    def _packaged(self) -> list[Host]:
        return list(packaged_hosts(self._workspace, self._workspace.warn))

    def _refuse(self, transcript: Transcript) -> None:
        if not transcript.head and not transcript.has_overlong_line:
            return  # its writer has only just made it
        if transcript.path not in self._named:
            self._unknown.append(transcript.path)
            return
        if transcript.has_overlong_line:
            raise ValueError(f"a line {TOO_LONG}")
        known = ", ".join(sorted(host.NAME for host in HOSTS))
        self.errors.append(
            f"{transcript.path}: unknown format; the known ones are {known}. "
            'Chat JSONL has one {"role": …, "content": …} on each line'
        )

    def _shell_version_observed(self, message: Message, path: str) -> bool:
        """It read only OpenClaw's JSONL."""
        if self._shell_run is None or message.host != "openclaw" or path.endswith(DATABASES):
            return False
        return message.timestamp <= self._shell_run

    def _commit(self) -> None:
        plan = Plan()
        new = self._archive.add(plan, self._batch)
        unobserved = [each for each in new if each.id not in self._observed]
        self._archive.enqueue(plan, unobserved)
        waiting = self._workspace.paths.state / WAITING / runs.new_file_name()
        plan.append_records(waiting, (run.to_record() for run in self._runs))
        self._runs.clear()
        self._cursors.save(plan)
        self._workspace.commit(plan)
        self.messages += len(new)
        self.unsaved += unobserved if self._workspace.dry_run else []
        self._batch, self._characters, self._observed = [], 0, set()
