"""Pi: a tree of entries for each session. OpenClaw is built on it, and has the same records."""

import re
from collections.abc import Iterator

from total_recall.agents.folders import files_in, subfolders
from total_recall.agents.instructions import InstructionFile, Instructions
from total_recall.agents.parts import OwnFile, Server, Wiring, skill_in
from total_recall.agents.transcript import Transcript, require_version
from total_recall.agents.turns import (
    Tools,
    Turn,
    key_of,
    records_at,
    rewind_turns,
    text_at,
    text_of,
)
from total_recall.agents.usage import keep_in
from total_recall.core.text.values import at
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record

NAME = "pi"
RESUME = "pi --session {}"
VARIABLES = ("PI_CODING_AGENT_DIR",)

_VERSION = 3
_EDITORS = ("edit", "write", "apply_patch")
_TOOLS = Tools(("bash", "exec"), _EDITORS, paths=("path", "file_path"), patch="input", purpose="")
_ATTACHED = r'(?ms)^<(skill|file) name="[^\n]*">.*?(?:</\1>|\Z)'
_FILE = r"\d{4}-\d\d-\d\dT[\d-]+Z_[\da-f-]{36}"
_IN_FOLDER = "/--[^/]*--/[^/]*$"

_FILES = (InstructionFile("AGENTS.md", overrides=True), InstructionFile("CLAUDE.md"))
INSTRUCTIONS = Instructions(
    NAME, _FILES, _FILES, ("$PI_CODING_AGENT_DIR", "~/.pi/agent"), walks_up=True
)


def roots(workspace: Workspace) -> list[str]:
    return [f"{INSTRUCTIONS.home(workspace.variables)}/sessions"]


def find(root: str) -> list[str]:
    return [path for project in subfolders(root) for path in files_in(project, (".jsonl",))]


def recognises(transcript: Transcript) -> bool:
    """Only the name of its file or folder tells it from OpenClaw's."""
    is_named = re.fullmatch(_FILE, transcript.name) or re.search(_IN_FOLDER, transcript.path)
    return bool(is_named) and any(record.get("type") == "session" for record in transcript.sample)


def read(transcript: Transcript) -> Iterator[Turn]:
    state = transcript.state
    for record in transcript.records():
        if record.get("type") == "session":
            require_version("Pi", record.get("version"), _VERSION)
            keep_in(state, session=text_at(record, "id"), cwd=text_at(record, "cwd"))
        session = state.get("session") or transcript.name
        id, time = text_at(record, "id"), record.get("timestamp")
        for turn in (*_said(record, state), *done(record, transcript)):
            key = f"{key_of(id, time, session)} {turn.key}"
            yield turn._replace(key=key).placed(session, id, time, state.get("cwd", ""))


def _said(record: Record, state: Record) -> Iterator[Turn]:
    role, text = at(record, "message", "role"), text_of(at(record, "message", "content"))
    if role == "user":
        yield from rewind_turns(text_at(record, "parentId"), record.get("timestamp"), state)
        yield Turn("user", re.sub(_ATTACHED, "", text).strip())
    elif role == "assistant":
        yield Turn("assistant", text)
    elif record.get("type") == "compaction":
        yield Turn("summary", text_at(record, "summary"))
    elif record.get("type") == "session_info":
        yield Turn("title", text_at(record, "name"))


def done(record: Record, transcript: Transcript) -> Iterator[Turn]:
    message = record.get("message")
    for part in records_at(message, "content"):
        if part.get("type") == "toolCall":
            transcript.hold(text_at(part, "id"), record)
    if at(message, "role") != "toolResult":
        return
    call, tool = text_at(message, "toolCallId"), at(message, "toolName")
    parts = records_at(transcript.take(call), "message", "content")
    given = next((part.get("arguments") for part in parts if part.get("id") == call), None)
    if tool in _TOOLS.shells or not at(message, "isError"):
        output = text_of(at(message, "content"))
        yield from _TOOLS.turns(call, tool, given, _status(message, output), output)


def _status(result: object, output: str) -> object:
    """OpenClaw's `exec` may return while the command still runs."""
    if written := re.search(r"Command exited with code (\d{1,3})\)?\s*\Z", output[-100:]):
        return int(written[1])
    has_worked = at(result, "toolName") == "bash" and not at(result, "isError")
    return 0 if has_worked else at(result, "details", "exitCode")


def wiring(workspace: Workspace) -> Wiring:
    folder = INSTRUCTIONS.home(workspace.variables)
    hooks = OwnFile("hooks", folder / "extensions/total-recall.js", NAME, "pi.js")
    # Otherwise the model has to search for the tools.
    server = Server(NAME, folder / "mcp.json", fixed={"exposure": "direct"})
    return Wiring([hooks, server, skill_in(folder)], [folder], NAME)
