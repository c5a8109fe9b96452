"""Antigravity: a log of steps for each conversation."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from total_recall.agents.folders import folder_at, subfolders
from total_recall.agents.instructions import InstructionFile, Instructions
from total_recall.agents.parts import PROGRAM, CommandHooks, OwnFile, Part, Server, Wiring, skill_in
from total_recall.agents.transcript import Transcript
from total_recall.agents.turns import Kind, Turn, text_at
from total_recall.core.text.values import at, strings
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import read_json

NAME = "antigravity"

_LOGS = ".system_generated/logs"
_KINDS: dict[str, Kind] = {"USER_INPUT": "user", "PLANNER_RESPONSE": "assistant"}

# The global file is Gemini CLI's, whose block `connect` writes.
INSTRUCTIONS = Instructions(NAME, (), (InstructionFile("GEMINI.md"),), ("~/.gemini",))


def roots(workspace: Workspace) -> list[str]:
    return [os.path.expanduser(f"~/.gemini/antigravity{end}/brain") for end in ("", "-cli", "-ide")]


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
    cwd = _project_folder(Path(folder)) if is_in_store else ""
    if not cwd and transcript.workspace.settings.privacy.exclude_projects:
        return  # it might belong to one of them
    for record in transcript.records():
        kind, text = _KINDS.get(text_at(record, "type")), text_at(record, "content")
        if kind == "user" and (typed := re.search(r"(?s)<USER_REQUEST>(.*)</USER_REQUEST>", text)):
            text = typed[1]
        if kind and text and record.get("source") != "SYSTEM":
            step, time = text_at(record, "step_index"), record.get("created_at")
            yield Turn(kind, text.strip(), f"{step} {time}").placed(session, step, time, cwd)


def _project_folder(conversation: Path) -> str:
    """Only the CLI records it."""
    listed = read_json(conversation.parent.parent / "cache/conversation_metadata.json")
    addresses = at(listed, "conversations", conversation.name, "summary", "WorkspaceURIs")
    return next(map(folder_at, strings(addresses)), "")


def wiring(workspace: Workspace) -> Wiring:
    folder = Path.home() / ".gemini/config"
    plugin = folder / "plugins" / PROGRAM
    parts: list[Part] = [
        OwnFile("hooks", plugin / "plugin.json"),
        CommandHooks(NAME, plugin / "hooks.json", is_flat=True, table=PROGRAM),
        Server(NAME, folder / "mcp_config.json"),
        skill_in(folder),
    ]
    return Wiring(parts, [Path(root).parent for root in roots(workspace)], "gemini")
