"""Antigravity: a log of steps for each conversation."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from total_recall.agents.folders import subfolders
from total_recall.agents.parts import NO_HOOKS, Server, Wiring
from total_recall.agents.transcript import Transcript
from total_recall.agents.turns import Kind, Turn, text_at
from total_recall.core.workspace.home import Workspace

NAME = "antigravity"

_LOGS = ".system_generated/logs"
_KINDS: dict[str, Kind] = {"USER_INPUT": "user", "PLANNER_RESPONSE": "assistant"}


def folders() -> list[str]:
    return [os.path.expanduser(f"~/.gemini/{name}") for name in ("antigravity", "antigravity-cli")]


def roots(workspace: Workspace) -> list[str]:
    """It records no project, so none of its conversations is known not to be an excluded one."""
    settings = workspace.settings
    is_read = settings.hosts.antigravity and not settings.privacy.exclude_projects
    return [f"{folder}/brain" for folder in folders()] if is_read else []


def find(root: str) -> list[str]:
    """The shorter of a conversation's two logs clips long messages."""
    found = []
    for folder in subfolders(root):
        logs = (f"{folder}/{_LOGS}/{name}.jsonl" for name in ("transcript_full", "transcript"))
        found += list(filter(os.path.isfile, logs))[:1]
    return found


def recognises(transcript: Transcript) -> bool:
    return any({"step_index", "source", "type"} <= record.keys() for record in transcript.sample)


def read(transcript: Transcript) -> Iterator[Turn]:
    folder, is_in_store, _ = transcript.path.partition(f"/{_LOGS}/")
    session = os.path.basename(folder) if is_in_store else transcript.name
    for record in transcript.records():
        kind, text = _KINDS.get(text_at(record, "type")), text_at(record, "content")
        if kind == "user" and (typed := re.search(r"(?s)<USER_REQUEST>(.*)</USER_REQUEST>", text)):
            text = typed[1]
        if kind and text and record.get("source") != "SYSTEM":
            step, time = text_at(record, "step_index"), record.get("created_at")
            yield Turn(kind, session, text.strip(), f"{step} {time}", message_id=step, time=time)


def wiring(workspace: Workspace) -> Wiring:
    server = Server(NAME, Path.home() / ".gemini/config/mcp_config.json")
    return Wiring([server], list(map(Path, folders())), "gemini", (NO_HOOKS,))
