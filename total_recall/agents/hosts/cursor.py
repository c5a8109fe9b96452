"""Cursor: transcripts with no ids that a resume rewrites, and the editor's database.

In the database a chat is a "composer", and each of its messages a "bubble".
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from total_recall.agents.folders import (
    editor_folders,
    files_below,
    folder_at,
    folder_of_slug,
    subfolders,
)
from total_recall.agents.instructions import InstructionFile, Instructions
from total_recall.agents.parts import VARIABLE, CommandHooks, Remote, Server, Wiring, skill_in
from total_recall.agents.transcript import Transcript
from total_recall.agents.turns import Kind, Tools, Turn, records_at, text_at, text_of, without_tags
from total_recall.core.text.values import at
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record, parse_record, read_json

if TYPE_CHECKING:
    from total_recall.agents.database import Database

NAME = "cursor"
VARIABLES = ("XDG_CONFIG_HOME",)

_TRANSCRIPTS = "agent-transcripts"
_TOOL_OR_THOUGHT = r"(?m)^\[(?:Thinking|Tool call|Tool result)\].*(?:\n[ \t]+.*)*"

_ROLES = {"1": "user", "2": "assistant"}
_TOOLS = Tools(("Shell",), ("StrReplace", "Write"), paths=("path",))

_INJECTED_TAGS = (
    "attached_files",
    "additional_data",
    "system_reminder",
    "system_notification",
    "user_info",
    "timestamp",
)

_ALWAYS_APPLIED = "---\ndescription: Standing rules\nglobs:\nalwaysApply: true\n---\n"
INSTRUCTIONS = Instructions(
    NAME,
    (
        InstructionFile(".cursor/rules/total-recall.mdc", _ALWAYS_APPLIED),
        InstructionFile(".cursorrules"),
    ),
    agents_md="read",
)
REMOTE = Remote({}, "${workspaceFolder}", variable=f"${{env:{VARIABLE}}}")


def roots(workspace: Workspace) -> list[str]:
    editors = (f"{user}/globalStorage" for user in editor_folders(workspace, "Cursor"))
    return [os.path.expanduser("~/.cursor/projects"), *editors]


def find(root: str) -> list[str]:
    if os.path.exists(database := f"{root}/state.vscdb"):
        return [database]
    return [
        path
        for project in subfolders(root)
        for path in files_below(f"{project}/{_TRANSCRIPTS}", (".jsonl", ".txt"), ["subagents"])
    ]


def recognises(transcript: Transcript) -> bool:
    if transcript.database:
        return "cursorDiskKV" in transcript.database.tables
    return _is_text(transcript) or any(
        "role" in record and at(record, "message", "content") for record in transcript.sample
    )


def read(transcript: Transcript) -> Iterator[Turn]:
    path = Path(transcript.path)
    if transcript.database:
        yield from _read_database(transcript, transcript.database)
    elif path.parent.name != "subagents":
        slug = next((up.parent.name for up in path.parents if up.name == _TRANSCRIPTS), "")
        session, cwd = transcript.name, slug and folder_of_slug(slug)
        for role, text, calls in _messages(transcript):
            yield from _said(role, text, session, cwd)
            for call in calls:  # it keeps none of their results
                for turn in _TOOLS.turns(session, call.get("name"), call.get("input")):
                    yield turn._replace(session=session, cwd=cwd, shares_key=True)


def _is_text(transcript: Transcript) -> bool:
    return transcript.head.partition("\n")[0].strip() in ("user:", "assistant:")


def _messages(transcript: Transcript) -> Iterator[tuple[object, str, list[Record]]]:
    if not _is_text(transcript) and not transcript.path.endswith(".txt"):
        for record in transcript.records():
            parts = records_at(record, "message", "content")
            yield record.get("role"), text_of(at(record, "message", "content")), parts
        return
    _, *pieces = re.split(r"(?m)^(user|assistant):[ \t]*$", transcript.whole_text())
    for role, text in zip(pieces[::2], pieces[1::2], strict=True):
        yield role, re.sub(_TOOL_OR_THOUGHT, "", text) if role == "assistant" else text, []


def _read_database(transcript: Transcript, database: "Database") -> Iterator[Turn]:
    """Each chat that has changed, from its start."""
    if "cursorDiskKV" not in database.tables:
        return
    listed_folders = cache(partial(_listed_folders, Path(transcript.path).parent.parent))
    for id in _changed_chats(database, transcript.state):
        chat = _value(database, f"composerData:{id}")
        if chat.get("subagentInfo"):
            continue
        cwd = text_at(chat, "workspaceIdentifier", "uri", "fsPath") or listed_folders().get(id, "")
        if not cwd and transcript.workspace.settings.privacy.exclude_projects:
            continue  # it might belong to one of them
        turns = list(_turns(database, id, chat, cwd))
        if chat.get("status") == "generating" and turns and turns[-1].kind == "assistant":
            turns.pop()  # still growing
        yield from turns
        yield Turn("reset", session=id)


def _changed_chats(database: "Database", state: Record) -> list[str]:
    """The editor replaces a row to change it, which gives it a new rowid."""
    last = database.rows("SELECT max(rowid) AS last FROM cursorDiskKV")[0]["last"] or 0
    since = state.get("rowid", 0) if state.get("rowid", 0) <= last else 0
    state["rowid"] = last
    rows = database.rows("SELECT key FROM cursorDiskKV WHERE rowid >= ?", since)
    keys = (text_at(row, "key").split(":") for row in rows)
    return sorted({key[1] for key in keys if key[1:] and key[0] in ("composerData", "bubbleId")})


def _turns(database: "Database", id: str, chat: Record, cwd: str) -> Iterator[Turn]:
    for bubble in records_at(chat, "conversation") or _bubbles(database, id, chat):
        role = _ROLES.get(text_at(bubble, "type"))
        for turn in _said(role, text_at(bubble, "text"), id, cwd):
            time = bubble.get("createdAt") or chat.get("lastUpdatedAt") or chat.get("createdAt")
            yield turn._replace(message_id=text_at(bubble, "bubbleId"), time=time)


def _bubbles(database: "Database", id: str, chat: Record) -> Iterator[Record]:
    headers = records_at(chat, "fullConversationHeadersOnly")
    keys = [f"bubbleId:{id}:{text_at(header, 'bubbleId')}" for header in headers]
    if not keys:
        query = "SELECT key FROM cursorDiskKV WHERE key > ? AND key < ? ORDER BY rowid"
        keys = [row["key"] for row in database.rows(query, f"bubbleId:{id}:", f"bubbleId:{id};")]
    return (_value(database, key) for key in keys)


def _value(database: "Database", key: str, table: str = "cursorDiskKV") -> Record:
    rows = database.rows(f"SELECT CAST(value AS TEXT) AS value FROM {table} WHERE key = ?", key)
    return parse_record(text_at(rows[0], "value") if rows else "") or {}


def _listed_folders(user_folder: Path) -> dict[str, str]:
    """Older versions tie a chat to its folder only by a list in that folder's own database."""
    import sqlite3  # an idle run has no use for it

    from total_recall.agents.database import open_database

    folders: dict[str, str] = {}
    for path in user_folder.glob("workspaceStorage/*/state.vscdb"):
        with suppress(OSError, ValueError, sqlite3.Error), open_database(str(path)) as database:
            address = text_at(read_json(path.with_name("workspace.json")), "folder")
            listed = _value(database, "composer.composerData", "ItemTable")
            for chat in records_at(listed, "allComposers"):
                folders[text_at(chat, "composerId")] = folder_at(address)
    return folders


def _said(role: object, text: str, session: str, cwd: str) -> Iterator[Turn]:
    kind: Kind = "user" if role == "user" else "assistant"
    words = _typed(text) if kind == "user" else text.replace("[REDACTED]", "").strip()
    if words and role == kind:
        yield Turn(kind, words, key=session, shares_key=True, session=session, cwd=cwd)


def _typed(text: str) -> str:
    text = without_tags(text, _INJECTED_TAGS)
    queries = re.findall(r"(?s)<user_query>(.*?)(?:</user_query>|\Z)", text)
    return "\n".join(query.strip() for query in queries) if queries else text


def wiring(workspace: Workspace) -> Wiring:
    folder = Path.home() / ".cursor"
    hooks = CommandHooks(NAME, folder / "hooks.json", is_flat=True, names_type=False)
    server = Server(NAME, folder / "mcp.json", remote=REMOTE)
    return Wiring([hooks, server, skill_in(folder)], [folder])
