"""The editor's database, where a chat is a "composer" and each of its messages a "bubble"."""

import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from urllib.parse import unquote, urlsplit

from total_recall.agents.transcripts.cursor import words
from total_recall.agents.transcripts.database import Database, open_database
from total_recall.agents.transcripts.transcript import Transcript
from total_recall.agents.transcripts.turn import Turn, records_at, text_at
from total_recall.core.workspace.records import Record, parse_record, read_json

_ROLES = {"1": "user", "2": "assistant"}


def read(transcript: Transcript, database: Database) -> Iterator[Turn]:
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
        yield Turn("reset", id)


def _changed_chats(database: Database, state: Record) -> list[str]:
    """The editor replaces a row to change it, which gives it a new rowid."""
    last = database.rows("SELECT max(rowid) AS last FROM cursorDiskKV")[0]["last"] or 0
    since = state.get("rowid", 0) if state.get("rowid", 0) <= last else 0
    state["rowid"] = last
    rows = database.rows("SELECT key FROM cursorDiskKV WHERE rowid >= ?", since)
    keys = (text_at(row, "key").split(":") for row in rows)
    return sorted({key[1] for key in keys if key[1:] and key[0] in ("composerData", "bubbleId")})


def _turns(database: Database, id: str, chat: Record, cwd: str) -> Iterator[Turn]:
    for bubble in records_at(chat, "conversation") or _bubbles(database, id, chat):
        role = _ROLES.get(text_at(bubble, "type"))
        if turn := words.turn(role, text_at(bubble, "text"), id, cwd):
            time = bubble.get("createdAt") or chat.get("lastUpdatedAt") or chat.get("createdAt")
            yield turn._replace(message_id=text_at(bubble, "bubbleId"), time=time)


def _bubbles(database: Database, id: str, chat: Record) -> Iterator[Record]:
    headers = records_at(chat, "fullConversationHeadersOnly")
    keys = [f"bubbleId:{id}:{text_at(header, 'bubbleId')}" for header in headers]
    if not keys:
        query = "SELECT key FROM cursorDiskKV WHERE key > ? AND key < ? ORDER BY rowid"
        keys = [row["key"] for row in database.rows(query, f"bubbleId:{id}:", f"bubbleId:{id};")]
    return (_value(database, key) for key in keys)


def _value(database: Database, key: str, table: str = "cursorDiskKV") -> Record:
    rows = database.rows(f"SELECT CAST(value AS TEXT) AS value FROM {table} WHERE key = ?", key)
    return parse_record(text_at(rows[0], "value") if rows else "") or {}


def _listed_folders(user_folder: Path) -> dict[str, str]:
    """Older versions tie a chat to its folder only by a list in that folder's own database."""
    folders: dict[str, str] = {}
    for path in user_folder.glob("workspaceStorage/*/state.vscdb"):
        with suppress(OSError, ValueError, sqlite3.Error), open_database(str(path)) as database:
            address = text_at(read_json(path.with_name("workspace.json")), "folder")
            chats = records_at(
                _value(database, "composer.composerData", "ItemTable"), "allComposers"
            )
            for chat in chats:
                folders[text_at(chat, "composerId")] = unquote(urlsplit(address).path)
    return folders
