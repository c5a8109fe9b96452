"""OpenClaw: a SQLite store per agent, and JSONL files from older versions and past sessions.

Both hold the same records. The store has a row for each, and a blob for each removed session.
"""

import io
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from total_recall.agents.editor import Editor, Trace
from total_recall.agents.folders import files_below, home_folder, subfolders
from total_recall.agents.hosts import pi
from total_recall.agents.instructions import InstructionFile, Instructions
from total_recall.agents.parts import (
    PROGRAM,
    Launcher,
    OwnFile,
    Part,
    Remote,
    Server,
    Wiring,
    skill_in,
)
from total_recall.agents.transcript import TOO_LONG, Transcript, decompress_line, decompressed
from total_recall.agents.turns import Turn, is_silence, is_wake_up, key_of, text_at, text_of
from total_recall.agents.usage import (
    Request,
    Tokens,
    Usage,
    in_order,
    keep_in,
    note_prompt,
    tokens_at,
)
from total_recall.core import limits
from total_recall.core.errors import Failure
from total_recall.core.text.display import OWN_CALL
from total_recall.core.text.redact import redact_id
from total_recall.core.text.values import at
from total_recall.core.workspace.files import version_of
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record, RecordReader, parse_record, read_json

if TYPE_CHECKING:
    from total_recall.agents.database import Database

NAME = "openclaw"
VARIABLES = ("OPENCLAW_STATE_DIR", "OPENCLAW_CONFIG_PATH")

_TRANSCRIPT_NAME = r"\.jsonl(?:\.(?:reset|deleted)\.[\w.-]+)?(?:\.zst)?$"
_COPY_OR_TRACE = r"\.(?:checkpoint\.|trajectory|bak|migrated|lock$)"

_INTERNAL = (
    r"(?s)<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>.*?(?:<<<END_OPENCLAW_INTERNAL_CONTEXT>>>|\Z)"
    r"|\[Chat messages since your last reply.*?(?:\[Current message[^\]]*\]|\Z)"
    r"|<active_memory_plugin>.*?(?:</active_memory_plugin>|\Z)"
)
_OUTSIDE = r"(?s)<<<EXTERNAL_UNTRUSTED_CONTENT.*?(?:<<<END_EXTERNAL_UNTRUSTED_CONTENT[^>]*>>>|\Z)"
# A marked heading, then a fenced block or else lines up to an empty one.
_BLOCK = (
    r"(?m)^(?:\[[^\]\n]{0,80}\] )?(?P<label>[A-Z][^\n]{0,80}?)"
    r"(?:⟦openclaw:ctx⟧|\((?:untrusted metadata|untrusted,|metadata, do)[^)\n]*\):)[ \t]*"
    r"(?:\n```\w*\n(?P<fenced>(?s:.*?))\n```|(?:\n.+)*)"
)
_FENCED_HEADING = (
    r"(?m)^(?P<label>Conversation info|Sender|Thread starter|Chat history since last reply"
    r"|Forwarded message context):\n```json\n(?P<fenced>(?s:.*?))\n```"
)
_SYSTEM_LINE = r"System(?: \(untrusted\))?:.*"
_STAMP = r"\[[A-Z][^\]\n]{0,200}? \d{4}-\d\d-\d\d[ T]\d\d:\d\d[^\]\n]{0,40}\]"
_NOTES = r"(?m)\[message_id: [^\]\n]{0,200}\]$|^\[media attached[^\n]*\]$"
# A reply may tell the channel how to deliver it.
_DIRECTIVES = r"\[\[(?:reply_to|audio_as_voice)[^\]]{0,200}\]\]"

_ECHO_MODELS = ("delivery-mirror", "gateway-injected")
_MACHINE_PROVENANCE = ("inter_session", "internal_system")

_ROWS_AT_ONCE = 200
_IS_SOUND = "typeof(session_id) = 'text' AND typeof(seq) = 'integer'"
_LAST_EVENTS = f"""
    SELECT session_id, max(CASE WHEN {_IS_SOUND} THEN seq END) AS last, min({_IS_SOUND}) AS is_sound
    FROM transcript_events GROUP BY session_id
"""
_ARCHIVES = "session_transcript_archives"

_HOOKS = ("hooks", "internal")
_ENTRIES = (*_HOOKS, "entries")

INSTRUCTIONS = Instructions(
    NAME,
    (),
    (InstructionFile("AGENTS.md", cap_bytes=20_000),),
    ("$OPENCLAW_WORKSPACE", "$OPENCLAW_STATE_DIR/workspace", "~/.openclaw/workspace"),
)
REMOTE = Remote({"transport": "streamable-http"})


def roots(workspace: Workspace) -> list[str]:
    agents = home_folder(workspace, "OPENCLAW_STATE_DIR", "~/.openclaw") + "/agents"
    sessions = workspace.variables.get("SESSIONS_DIR")
    return [agents, str(workspace.paths.resolve(sessions))] if sessions else [agents]


def find(root: str) -> list[str]:
    """A root holds a folder for each agent, or else is itself a folder of sessions."""
    agents = subfolders(root) if os.path.basename(root) == "agents" else []
    folders = [f"{agent}/sessions" for agent in agents] or [root]
    files = (path for folder in folders for path in files_below(folder, ("",)))
    transcripts = (path for path in files if _is_transcript(path) or path in folders)
    databases = (f"{agent}/agent/openclaw-agent.sqlite" for agent in agents)
    return [*transcripts, *filter(os.path.exists, databases)]


def recognises(transcript: Transcript) -> bool:
    if transcript.database:
        return "transcript_events" in transcript.database.tables
    return any(
        (record.get("type") == "session" and "id" in record)
        or (at(record, "message", "role") and "role" not in record)
        for record in transcript.sample
    )


def read(transcript: Transcript) -> Iterator[Turn]:
    if transcript.database:
        for session, place, events in _stored_sessions(transcript, transcript.database):
            if place["seq"] < 0:
                yield Turn("reset", session=session.id)
            yield from _turns(transcript, events, session, place)
    elif not re.search(_COPY_OR_TRACE, os.path.basename(transcript.path)):
        index = Path(transcript.path).with_name("sessions.json")
        windows = _read_index(index, version_of(index)) if index.is_file() else {}
        session = Session.of(transcript.name, windows.get(transcript.name.partition("-topic-")[0]))
        yield from _turns(transcript, transcript.records(), session, transcript.state)


def _is_transcript(path: str) -> bool:
    name = path.rpartition("/")[2]
    if name.endswith(".jsonl") and name.count(".") == 1:
        return True
    return bool(re.search(_TRANSCRIPT_NAME, name)) and not re.search(_COPY_OR_TRACE, name)


@lru_cache(maxsize=1)
def _read_index(path: Path, version: str) -> dict[str, Record]:
    """By a session's id, what the store would hold of it. A new `version` voids the cache."""
    return {
        text_at(entry, "sessionId"): {"session_key": key, "chat_type": at(entry, "chatType")}
        for key, entry in read_json(path).items()
    }


class Envelope(NamedTuple):
    text: str
    sender: str
    is_group: bool
    # Whether it held a system event or outside content.
    was_pushed: bool


def _unwrap(wrapped: str) -> Envelope:
    text, outside = re.subn(_OUTSIDE, "", re.sub(_INTERNAL, "", wrapped))
    sender, is_group = "", False
    for pattern in (_BLOCK, _FENCED_HEADING):
        for block in re.finditer(pattern, text):
            if block["label"].startswith(("Conversation info", "Sender")):
                facts = parse_record(block["fenced"] or "") or {}
                is_group |= facts.get("is_group_chat") is True
                sender = _sender(facts) or sender
        text = re.sub(pattern, "", text)
    opening = re.match(rf"(?:\s*(?:{_STAMP}|({_SYSTEM_LINE})))+", text)
    text = re.sub(_NOTES, "", text[opening.end() :] if opening else text)
    return Envelope(text.strip(), sender, is_group, bool(outside or (opening and opening[1])))


def _sender(facts: object) -> str:
    paths = (("name",), ("sender", "name"), ("label",), ("sender",), ("username",))
    return next(filter(None, (text_at(facts, *path) for path in paths)), "")


class Session(NamedTuple):
    id: str
    is_group: bool
    is_machine_driven: bool
    # Its memory plugin has the agent write a diary each night.
    is_dream: bool

    @classmethod
    def of(cls, id: str, window: object) -> "Session":
        """Its key is like `agent:main:telegram:group:42`."""
        parts = re.sub("^agent:[^:]*:", "", text_at(window, "session_key")).split(":")
        is_from_outside = at(window, "hook_external_content_source")
        return cls(
            id,
            is_group=bool({"group", "channel"} & {*parts, text_at(window, "chat_type")}),
            is_machine_driven=bool(is_from_outside or {"cron", "hook", "subagent"} & set(parts)),
            is_dream=parts[0].startswith("dreaming-"),
        )


def _turns(
    transcript: Transcript, records: Iterable[Record], session: Session, state: Record
) -> Iterator[Turn]:
    for record in () if session.is_machine_driven else records:
        type, message = record.get("type", "message"), record.get("message")
        time = record.get("timestamp") or at(message, "timestamp")
        session_id, cwd = state.get("id") or session.id, state.get("cwd", "")
        if type == "session":
            state.update(id=text_at(record, "id"), cwd=text_at(record, "cwd"))
        elif type == "reset":
            yield Turn("reset", session=session_id)
        elif type == "message":
            for action in pi.done(record, transcript):
                yield action._replace(session=session_id, time=time, cwd=cwd)
            if turn := _said(message, session):
                id = text_at(record, "id")
                yield turn._replace(shares_key=not id).placed(session_id, id, time, cwd)


def _said(message: object, session: Session) -> Turn | None:
    role, text = at(message, "role"), text_of(at(message, "content"))
    if role == "user":
        return _prompt(message, text, session)
    if role == "system":
        return Turn("system", text)
    if role != "assistant" or at(message, "model") in _ECHO_MODELS:
        return None
    reply = re.sub(f"{_NOTES}|{_DIRECTIVES}", "", text).strip()
    return None if is_silence(reply) else Turn("assistant", reply)


def _prompt(message: object, wrapped: str, session: Session) -> Turn:
    envelope = _unwrap(wrapped)
    if session.is_dream:
        return Turn("wake-up", was=envelope.text)
    if (
        at(message, "provenance", "kind") in _MACHINE_PROVENANCE
        or is_wake_up(wrapped)
        or is_wake_up(envelope.text)
        or (envelope.was_pushed and not envelope.text)
    ):
        return Turn("wake-up")
    marks = at(message, "__openclaw")
    is_owner = at(marks, "senderIsOwner")
    if is_owner is None:  # older versions do not say, and in a group it may be anybody
        is_owner = not (session.is_group or envelope.is_group)
    if is_owner is True:
        return Turn("user", envelope.text)
    name = text_at(marks, "senderName") or envelope.sender or "Someone else"
    return Turn("user", envelope.text, name=name, origin="external")


def _stored_sessions(
    transcript: Transcript, database: "Database"
) -> Iterator[tuple[Session, Record, Iterator[Record]]]:
    """Those with new events, each with its place (-1 at its start) and those events."""
    for id, saved in _newly_removed(transcript, database):
        yield Session.of(id, saved), {"seq": -1}, _saved_events(transcript, saved)
    windows = _by_session(database, "session_windows")
    for id, place in _changed_sessions(transcript, database):
        yield Session.of(id, windows.get(id)), place, _events(transcript, database, id, place)


def _every_event(transcript: Transcript) -> Iterator[tuple[Record, Record]]:
    """The new events of every session, whoever drives it, each after its session's state."""
    if transcript.database is None:
        return in_order(transcript)
    sessions = _stored_sessions(transcript, transcript.database)
    return ((place, event) for _, place, events in sessions for event in events)


def _changed_sessions(transcript: Transcript, database: "Database") -> Iterator[tuple[str, Record]]:
    """Each with the place to go on from, which is its start if it was rewritten."""
    places: dict[str, Record] = transcript.state.setdefault("places", {})
    rewrites = _by_session(database, "transcript_rewrite_watermarks")
    for row in database.rows(_LAST_EVENTS):
        id, last = text_at(row, "session_id"), row["last"]
        if not row["is_sound"]:
            transcript.skipped.append(f"an event of session {id} has a damaged id or number")
        if last is None:
            continue
        key, generation = redact_id(id), redact_id(text_at(rewrites, id, "generation"))
        place = places.get(key)
        if not place or place["generation"] != generation or place["seq"] > last:
            places[key] = {"generation": generation, "seq": -1}
        if places[key]["seq"] < last:
            yield id, places[key]


def _by_session(database: "Database", table: str) -> dict[str, Record]:
    rows = database.rows(f"SELECT * FROM {table}") if table in database.tables else []
    return {text_at(row, "session_id"): row for row in rows}


def _events(
    transcript: Transcript, database: "Database", id: str, place: Record
) -> Iterator[Record]:
    # Older schemas have no column for compressed events, hence the star.
    query = f"""
        SELECT * FROM transcript_events WHERE session_id = ? AND seq > ? AND {_IS_SOUND}
        ORDER BY seq LIMIT ?
    """
    while rows := database.rows(query, id, place["seq"], _ROWS_AT_ONCE):
        for row in rows:
            place["seq"] = row["seq"]
            try:
                yield _event(row)
            except ValueError as error:
                transcript.skipped.append(f"event {row['seq']} of session {id}: {error}")


def _event(row: Record) -> Record:
    packed = row.get("event_zstd")
    data = decompress_line(packed) if isinstance(packed, bytes) else row.get("event_json")
    if isinstance(data, str | bytes) and len(data) > limits.LINE_BYTES:
        raise ValueError(f"it {TOO_LONG}")
    if not isinstance(data, str | bytes) or (record := parse_record(data)) is None:
        raise ValueError("it is not a JSON object")
    return record


def _newly_removed(transcript: Transcript, database: "Database") -> Iterator[tuple[str, Record]]:
    if _ARCHIVES not in database.tables:
        return
    done = transcript.state.setdefault("removed", {})
    for row in database.rows(f"SELECT session_id, generation FROM {_ARCHIVES}"):
        id = text_at(row, "session_id")
        key, generation = redact_id(id), redact_id(text_at(row, "generation"))
        if generation in done.setdefault(key, []):
            continue
        done[key].append(generation)
        # A live session of the same id is read again, after this one.
        transcript.state.get("places", {}).pop(key, None)
        query = f"SELECT * FROM {_ARCHIVES} WHERE session_id = ? AND generation = ?"
        yield from ((id, saved) for saved in database.rows(query, id, row["generation"]))


def _saved_events(transcript: Transcript, saved: Record) -> Iterator[Record]:
    blob, name = saved.get("archive_blob"), f"removed session {saved['session_id']}"
    packed = io.BytesIO(blob if isinstance(blob, bytes) else str(blob).encode())
    try:
        with (
            decompressed(packed) if saved.get("encoding") == "zstd" else nullcontext(packed) as file
        ):
            reader = RecordReader(file)
            yield from reader
        transcript.skipped += [f"{name}: {reason}" for reason in reader.skipped]
    except ValueError as error:
        transcript.skipped.append(f"{name}: {error}")


class HookSwitch(NamedTuple):
    path: Path
    label: str = "hooks"

    def added(self, text: str, trace: Trace, launcher: Launcher) -> str:
        editor = Editor(self.path, text, trace)
        switch, entries = editor.read(_HOOKS, dict).get("enabled"), editor.read(_ENTRIES, dict)
        for keys in (_HOOKS, (*_ENTRIES, PROGRAM)):
            if editor.document.get((*keys, "enabled")) is False:
                raise Failure(
                    f"{'.'.join(keys)}.enabled is false, so our hook would not run; "
                    "remove that setting and run this command again"
                )
        # Switched on with no names, it loads every hook. A first name would shut out the others.
        loads_all = switch and all(at(entry, "enabled") is False for entry in entries.values())
        if PROGRAM not in entries and not loads_all:
            editor.add((*_ENTRIES, PROGRAM), {"enabled": True})
        return editor.document.text

    def removed(self, text: str, trace: Trace) -> str:
        editor = Editor(self.path, text, trace)
        if editor.document.get((*_ENTRIES, PROGRAM)) is not None:
            editor.remove((*_ENTRIES, PROGRAM))
        return editor.document.text

    def launchers(self, text: str) -> set[Launcher]:
        return set()


def _requests(record: Record, state: Record) -> Iterator[Request]:
    """Heartbeats, cron jobs and subagents count like any other turn."""
    message = record.get("message")
    if record.get("type") == "session":
        keep_in(state, session=text_at(record, "id"), cwd=text_at(record, "cwd"))
    elif at(message, "role") == "user":
        text = text_of(at(message, "content"))
        note_prompt(state, _unwrap(text).text if OWN_CALL in text else text)
    if at(message, "role") != "assistant":
        return
    time, usage = record.get("timestamp") or at(message, "timestamp"), at(message, "usage")
    counts = (tokens_at(usage, name) for name in ("input", "cacheRead", "cacheWrite"))
    tokens = Tokens(*counts)._replace(output=tokens_at(usage, "output"))
    key = key_of(text_at(record, "id"), time, state.get("session", ""))
    yield Request(key, time, text_at(message, "model"), tokens)


def wiring(workspace: Workspace) -> Wiring:
    folder = Path(home_folder(workspace, "OPENCLAW_STATE_DIR", "~/.openclaw"))
    settings = Path(home_folder(workspace, "OPENCLAW_CONFIG_PATH", f"{folder}/openclaw.json"))
    parts: list[Part] = [
        OwnFile("hooks", folder / "hooks" / PROGRAM / "handler.js", NAME),
        OwnFile("hooks", folder / "hooks" / PROGRAM / "HOOK.md"),
        HookSwitch(settings),
        Server(NAME, settings, ("mcp", "servers"), remote=REMOTE),
        skill_in(folder),
    ]
    return Wiring(parts, [folder], NAME, ("Restart the Gateway, which loads the hook.",))


USAGE = Usage(find, _requests, _every_event)
