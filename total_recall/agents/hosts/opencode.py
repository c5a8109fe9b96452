"""OpenCode: one SQLite store, with a row for each message.

Version 1 keeps a message's parts in rows of their own. After an upgrade both sets of tables exist.
"""

import os
import re
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from total_recall.agents.folders import files_in, home_folder
from total_recall.agents.instructions import InstructionFile, Instructions
from total_recall.agents.parts import OwnFile, Server, Wiring, skill_in
from total_recall.agents.transcript import Transcript, unknown_schema
from total_recall.agents.turns import Tools, Turn, records_at, text_at, text_of
from total_recall.core.clock import parse_time
from total_recall.core.text.display import digest
from total_recall.core.text.values import at
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record, parse_record

if TYPE_CHECKING:
    from total_recall.agents.database import Database

NAME = "opencode"
RESUME = "opencode --session {}"
VARIABLES = ("XDG_CONFIG_HOME", "XDG_DATA_HOME")

# It gets no global file: while it has none it reads Claude Code's, which one of ours would hide.
INSTRUCTIONS = Instructions(NAME, (InstructionFile("AGENTS.md"),), walks_up=True)


class Schema(NamedTuple):
    sessions: str
    messages: str
    # Text that orders a session's messages, from columns that one index covers.
    place: str


_FIRST = Schema("session", "message", "printf('%015d', time_created) || id")
_SECOND = Schema("session_v2", "session_message", "printf('%015d', seq)")
_EDITORS = ("edit", "write", "patch", "apply_patch")
_TOOLS = Tools(("bash", "shell"), _EDITORS, ("todowrite",), ("filePath", "path"), "patchText")
_ROWS_AT_ONCE = 200
_ABANDONED_AFTER = timedelta(days=1)


def roots(workspace: Workspace) -> list[str]:
    return [home_folder(workspace, "XDG_DATA_HOME", "~/.local/share") + "/opencode"]


def find(root: str) -> list[str]:
    paths = files_in(root, (".db",))
    return [path for path in paths if os.path.basename(path).startswith("opencode")]


def recognises(transcript: Transcript) -> bool:
    return bool(transcript.database and _schemas(transcript.database))


def _schemas(database: "Database") -> list[Schema]:
    needs = ((_FIRST, {"session", "message", "part"}), (_SECOND, set(_SECOND[:2])))
    return [schema for schema, tables in needs if tables <= database.tables]


def read(transcript: Transcript) -> Iterator[Turn]:
    if (database := transcript.database) is None:
        if transcript.head:
            raise ValueError("it is not a SQLite file")
        return
    later = [name for name in database.tables if re.fullmatch(r"session_v(?![12]$)\d+", name)]
    if later or (database.tables and not _schemas(database)):
        raise unknown_schema("OpenCode", f"the table {later[0]}" if later else "other tables")
    import sqlite3  # an idle run has no use for it

    try:
        for schema in _schemas(database):
            for session in _changed_sessions(database, schema, transcript.state):
                for message in _new_messages(transcript, database, schema, session):
                    yield from (_placed(turn, message, session) for turn in _turns(message))
    except sqlite3.OperationalError as error:
        if "no such column" in str(error):
            raise unknown_schema("OpenCode", str(error)) from None
        raise


def _placed(turn: Turn, message: Record, session: Record) -> Turn:
    """A fork and an upgrade copy a message with its time, so that is its key."""
    time, cwd = at(message, "time", "created"), text_at(session, "directory")
    return turn._replace(key=f"{time} {turn.key}").placed(session["id"], message["id"], time, cwd)


def _changed_sessions(database: "Database", schema: Schema, state: Record) -> Iterator[Record]:
    """Without subagents. `read` holds the place of the last message that was read."""
    query = f"""
        SELECT CAST(id AS TEXT) AS id, directory, last FROM {schema.sessions} JOIN (
            SELECT session_id, max({schema.place}) AS last FROM {schema.messages} GROUP BY 1
        ) ON session_id = id WHERE parent_id IS NULL AND last IS NOT NULL ORDER BY time_created"""
    places = state.setdefault(schema.messages, {})
    for session in database.rows(query):
        read = places.setdefault(digest(session["id"]), [""])
        if read[0] < session["last"]:
            yield session | {"read": read}


def _new_messages(
    transcript: Transcript, database: "Database", schema: Schema, session: Record
) -> Iterator[Record]:
    """In version 2's form. They end before a reply that is still being written."""
    query = f"""
        SELECT *, {schema.place} AS place FROM {schema.messages}
        WHERE session_id = ? AND {schema.place} > ? ORDER BY place LIMIT {_ROWS_AT_ONCE}"""
    held: list[tuple[str, Record]] = []
    place = session["read"][0]
    while rows := database.rows(query, session["id"], place):
        for row in rows:
            place, data = row["place"], parse_record(text_at(row, "data"))
            if data is None:
                transcript.skipped.append(f"message {row['id']} is not a JSON object")
            message = (data or {}) | {"id": text_at(row, "id")}
            if schema is _FIRST:
                message |= {"type": message.get("role"), "content": _parts(database, message["id"])}
            else:
                message["type"] = row["type"]
            # What was cut off is never completed, but another message follows it.
            is_reply = message["type"] == "assistant"
            if is_reply or (held and held[0][1]["type"] != "assistant"):
                yield from _released(held, session["read"])
            held.append((place, message))
            is_empty = not (message.get("content") or "text" in message)
            is_open = (
                not at(message, "time", "completed") if is_reply else is_empty and schema is _FIRST
            )
            if len(held) == 1 and not is_open:
                yield from _released(held, session["read"])
    last = parse_time(at(held[-1][1], "time", "created")) if held else None
    if last and transcript.workspace.now() - last > _ABANDONED_AFTER:
        yield from _released(held, session["read"])


def _released(held: list[tuple[str, Record]], read: list[str]) -> Iterator[Record]:
    while held:
        read[0], message = held.pop(0)
        yield message


def _parts(database: "Database", message: str) -> list[Record]:
    """Most of the store is the files that were read, so those stay in it."""
    query = """SELECT data FROM part WHERE message_id = ? AND json_valid(data)
        AND coalesce(json_extract(data, '$.tool'), '') != 'read' ORDER BY id"""
    parts = (parse_record(text_at(row, "data")) for row in database.rows(query, message))
    return [part for part in parts if part and not (part.get("synthetic") or part.get("ignored"))]


def _turns(message: Record) -> Iterator[Turn]:
    text = text_at(message, "text") or text_of(message.get("content"))
    if message["type"] == "user":
        # `opencode run` puts its argument in quotes.
        if headless := re.fullmatch(r'(?s)"((?:[^"\\]|\\.)*)"\s*', text):
            yield Turn("user", headless[1].replace('\\"', '"'), origin="agent")
        else:
            yield Turn("user", text)
    elif message["type"] == "assistant":
        yield Turn("summary" if message.get("summary") is True else "assistant", text)
        for part in records_at(message, "content"):
            yield from _done(part)


def _done(part: Record) -> Iterator[Turn]:
    tool, id = part.get("tool") or part.get("name"), text_at(part, "callID") or text_at(part, "id")
    state = part.get("state")
    if at(state, "status") == "completed":
        output = text_at(state, "output") or text_of(records_at(state, "content")[:1])
        yield from _TOOLS.turns(id, tool, at(state, "input"), at(state, "metadata", "exit"), output)


def wiring(workspace: Workspace) -> Wiring:
    folder = Path(home_folder(workspace, "XDG_CONFIG_HOME", "~/.config"), "opencode")
    hooks = OwnFile("hooks", folder / "plugins/total-recall.js", NAME, "opencode.js")
    plain, commented = folder / "opencode.json", folder / "opencode.jsonc"
    settings = commented if commented.exists() and not plain.exists() else plain
    server = Server(NAME, settings, ("mcp",), fixed={"type": "local"}, has_one_list=True)
    return Wiring([hooks, server, skill_in(folder)], [folder, *map(Path, roots(workspace))])
