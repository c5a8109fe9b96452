"""Copilot CLI, on which VS Code's newer chats run too: a log of events for each session."""

import os
from collections.abc import Iterator

from total_recall.agents.folders import files_in, subfolders
from total_recall.agents.instructions import InstructionFile, Instructions
from total_recall.agents.parts import CommandHooks, Part, Server, Wiring, skill_in
from total_recall.agents.transcript import Transcript, require_version
from total_recall.agents.turns import (
    Turn,
    command_turns,
    edit_turns,
    records_at,
    text_at,
    without_tags,
)
from total_recall.agents.usage import keep_in
from total_recall.core.text.values import at
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record

NAME = "copilot"
RESUME = "copilot --resume={}"
VARIABLES = ("COPILOT_HOME",)

_VERSION = 1
_INJECTED_TAGS = ("system_reminder", "system_notification", "reminder", "current_datetime")

INSTRUCTIONS = Instructions(
    NAME,
    (InstructionFile(".github/copilot-instructions.md"),),
    (InstructionFile("copilot-instructions.md"),),
    ("$COPILOT_HOME", "~/.copilot"),
    agents_md="read",
)


def roots(workspace: Workspace) -> list[str]:
    return [f"{INSTRUCTIONS.home(workspace.variables)}/session-state"]


def find(root: str) -> list[str]:
    """Older sessions have no folder of their own."""
    logs = (f"{folder}/events.jsonl" for folder in subfolders(root))
    return [*files_in(root, (".jsonl",)), *filter(os.path.isfile, logs)]


def recognises(transcript: Transcript) -> bool:
    types = ("session.start", "user.message", "assistant.message")
    return any(record.get("type") in types and "data" in record for record in transcript.sample)


def read(transcript: Transcript) -> Iterator[Turn]:
    state = transcript.state
    for record in transcript.records():
        data = record.get("data")
        if record.get("type") == "session.start":
            require_version("Copilot", at(data, "version"), _VERSION)
            keep_in(state, session=text_at(data, "sessionId"))
        if text_at(record, "type").startswith("session."):
            place = at(data, "context") or data
            keep_in(state, cwd=text_at(place, "cwd"), branch=text_at(place, "branch"))
        if record.get("agentId") or at(data, "parentToolCallId"):  # a subagent's
            continue
        session = state.get("session") or transcript.name
        id, time = text_at(record, "id"), record.get("timestamp")
        for turn in _turns(record, transcript):
            yield turn.placed(session, id, time, state.get("cwd", ""), state.get("branch", ""))


def _turns(record: Record, transcript: Transcript) -> Iterator[Turn]:
    type, data = record.get("type"), record.get("data")
    if type == "user.message" and at(data, "source") in (None, "user"):  # not a skill's text
        yield Turn("user", without_tags(text_at(data, "content"), _INJECTED_TAGS))
    elif type == "assistant.message":
        yield Turn("assistant", text_at(data, "content"))
    elif type == "session.compaction_complete":
        yield Turn("summary", text_at(data, "summaryContent"))
    elif type == "tool.execution_start" and at(data, "toolName") in ("bash", "create", "edit"):
        transcript.hold(text_at(data, "toolCallId"), record)
    elif type == "tool.execution_complete":
        call = transcript.take(text_at(data, "toolCallId")).get("data")
        yield from _done(text_at(record, "id"), call, data) if at(data, "success") else ()


def _done(id: str, call: object, result: object) -> Iterator[Turn]:
    given, shown = at(call, "arguments"), at(result, "result")
    if at(call, "toolName") == "bash":
        # What the model is shown also holds the answers of hooks.
        output = text_at(shown, "detailedContent") or text_at(shown, "content")
        status, purpose = at(result, "shellExecution", "exitCode"), text_at(given, "description")
        output = output.rpartition("\n<shellId:")[0] or output
        yield from command_turns(id, text_at(given, "command"), status, output, purpose)
    else:
        edited = [text_at(edit, "path") for edit in records_at(result, "fileEdits")]
        yield from edit_turns(id, edited or [text_at(given, "path")])


def shared_parts(workspace: Workspace) -> list[Part]:
    """VS Code loads these too."""
    folder = INSTRUCTIONS.home(workspace.variables)
    return [CommandHooks(NAME, folder / "hooks/total-recall.json", is_flat=True), skill_in(folder)]


def wiring(workspace: Workspace) -> Wiring:
    folder = INSTRUCTIONS.home(workspace.variables)
    server = Server(NAME, folder / "mcp-config.json", fixed={"type": "stdio", "tools": ["*"]})
    signs = [folder / "session-state", folder / "config.json"]
    return Wiring([*shared_parts(workspace), server], signs, NAME)
