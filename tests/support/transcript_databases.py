"""Transcript databases, also ones made from lines of JSON, which a fuzzer can vary."""

import contextlib
import json
import sqlite3
from pathlib import Path

import zstandard

from total_recall.agents.hosts import USAGES, detect
from total_recall.agents.transcript import Transcript
from total_recall.core.workspace.privacy import Projects
from total_recall.core.workspace.records import parse_record, to_jsonl
from total_recall.store.intake import Findings, messages_of

# OpenClaw's.
DATABASE = ".openclaw/agents/main/agent/openclaw-agent.sqlite"
SCHEMA = """
    PRAGMA journal_mode = WAL;
    CREATE TABLE transcript_events (
        session_id, seq, event_json, event_zstd, PRIMARY KEY (session_id, seq));
    CREATE TABLE session_windows (session_id PRIMARY KEY, session_key);
    CREATE TABLE transcript_rewrite_watermarks (session_id PRIMARY KEY, generation);
    CREATE TABLE session_transcript_archives (
        session_id, generation, session_key, encoding, archive_blob);
"""
TABLES = {
    "transcript_events": ("session_id", "seq", "event_json", "event_zstd"),
    "session_windows": ("session_id", "session_key", "chat_type", "hook_external_content_source"),
    "transcript_rewrite_watermarks": ("session_id", "generation"),
    "session_transcript_archives": ("session_id", "generation", "encoding", "archive_blob"),
    **dict.fromkeys(("session", "session_v2"), ("id", "parent_id", "directory", "time_created")),
    "message": ("id", "session_id", "time_created", "data"),
    "part": ("id", "message_id", "data"),
    "session_message": ("id", "session_id", "type", "seq", "data"),
    "cursorDiskKV": ("key", "value"),
}
EVENT = (
    '{"id": "e", "timestamp": "2031-04-08T09:00:00Z", '
    '"message": {"role": "assistant", "content": "So", "model": "m", "usage": {"output": 1}}}'
)
OPENCLAW_ROWS = """\
{"transcript_events": 1, "session_id": "a", "seq": 0, "event_json": EVENT}
{"transcript_events": 1, "session_id": "a", "seq": 1, "event_zstd": {"zstd": EVENT}}
{"session_windows": 1, "session_id": "a", "session_key": "agent:main:group:1", "chat_type": "b"}
{"transcript_rewrite_watermarks": 1, "session_id": "a", "generation": "g"}
{"session_transcript_archives": 1, "session_id": "a", "generation": "f", "archive_blob": [EVENT]}
{"session_transcript_archives": 1, "session_id": "b", "generation": "g", "encoding": "zstd", \
"archive_blob": {"zstd": EVENT}}
""".replace("EVENT", EVENT)
CURSOR_ROWS = """\
{"cursorDiskKV": 1, "key": "composerData:a", "value": {"status": "generating", "createdAt": 1, \
"conversation": [{"type": 1, "bubbleId": "b", "text": "Why?"}, {"type": 2, "text": "So"}]}}
{"cursorDiskKV": 1, "key": "composerData:c", "value": {"fullConversationHeadersOnly": \
[{"bubbleId": "d"}], "workspaceIdentifier": {"uri": {"fsPath": "/shop"}}}}
{"cursorDiskKV": 1, "key": "bubbleId:c:d", "value": {"type": 1, "text": "How?", "createdAt": 2}}
{"cursorDiskKV": 1, "key": "bubbleId:e:f", "value": [{"type": 2, "text": "Thus"}]}
"""


def read_store(path, host, workspace):
    """Twice, as `observer` and as `usage` do, so that the saved place is used too."""

    def messages(transcript):
        detect(transcript)
        return [
            each.to_record()
            for each in messages_of(transcript, host, Projects(workspace), Findings([]))
        ]

    def requests(transcript):
        return list(USAGES[host.NAME].requests(transcript)) if host.NAME in USAGES else []

    found = []
    for read in (messages, requests):
        state = {}
        for _ in range(2):
            with Transcript(workspace, str(path), state) as transcript:
                found += read(transcript)
            state = json.loads(to_jsonl([state]))
    return found


def cell(value):
    """A list stands for a blob, `{"zstd": …}` for a packed one, and any other object for JSON."""
    if isinstance(value, list):
        return "".join(f"{json.dumps(each)}\n" for each in value).encode()
    if isinstance(value, dict) and "zstd" in value:
        return zstandard.compress(cell([value["zstd"]]))
    is_too_large = isinstance(value, int) and value.bit_length() > 63
    return json.dumps(value) if isinstance(value, dict) or is_too_large else value


def database_of(data):
    """Each line is a row. Changing a database's own bytes would mostly try SQLite."""
    rows = [row for row in map(parse_record, data.splitlines()) if row]
    with contextlib.closing(sqlite3.connect(":memory:")) as database:
        database.execute("PRAGMA page_size = 512")
        for table, columns in TABLES.items():
            database.execute(f"CREATE TABLE {table} ({', '.join(columns)})")
            database.executemany(
                f"INSERT INTO {table} VALUES ({', '.join('?' * len(columns))})",
                ([cell(row.get(name)) for name in columns] for row in rows if table in row),
            )
        database.commit()
        return database.serialize()


def opencode_rows(version):
    return (Path(__file__).parents[1] / f"fixtures/hosts/opencode/{version}.jsonl").read_text()
