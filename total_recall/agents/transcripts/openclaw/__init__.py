"""OpenClaw: a SQLite store per agent, and JSONL files from older versions and past sessions."""

import os
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from total_recall.agents.transcripts.folders import files_below, home_folder, subfolders
from total_recall.agents.transcripts.transcript import Transcript
from total_recall.agents.transcripts.turn import Turn, text_at
from total_recall.core.text.values import at
from total_recall.core.workspace.files import version_of
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record, read_json

NAME = "openclaw"

_TRANSCRIPT_NAME = r"\.jsonl(?:\.(?:reset|deleted)\.[\w.-]+)?(?:\.zst)?$"
_COPY_OR_TRACE = r"\.(?:checkpoint\.|trajectory|bak|migrated|lock$)"


def roots(workspace: Workspace) -> list[str]:
    if not workspace.settings.hosts.openclaw:
        return []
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
    from total_recall.agents.transcripts.openclaw import events, store

    if transcript.database:
        yield from store.read(transcript, transcript.database)
    elif not re.search(_COPY_OR_TRACE, os.path.basename(transcript.path)):
        entry = _index_entry(transcript)
        session = events.Session.of(
            transcript.name, text_at(entry, "key"), text_at(entry, "chatType")
        )
        yield from events.turns(transcript.records(), session, transcript.state)


def _is_transcript(path: str) -> bool:
    name = path.rpartition("/")[2]
    if name.endswith(".jsonl") and name.count(".") == 1:
        return True
    return bool(re.search(_TRANSCRIPT_NAME, name)) and not re.search(_COPY_OR_TRACE, name)


def _index_entry(transcript: Transcript) -> Record:
    index = Path(transcript.path).with_name("sessions.json")
    entries = _read_index(index, version_of(index)) if index.is_file() else {}
    return entries.get(transcript.name.partition("-topic-")[0], {})


@lru_cache(maxsize=1)
def _read_index(path: Path, version: str) -> dict[str, Record]:
    """Each session's entry and key, by its id. A new `version` voids the cache."""
    return {
        text_at(entry, "sessionId"): {"key": key, "chatType": at(entry, "chatType")}
        for key, entry in read_json(path).items()
    }
