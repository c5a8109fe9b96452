"""Claude Code: one JSONL file per session, of which few records are dialogue."""

import re
from collections.abc import Iterator
from pathlib import Path

from total_recall.agents.folders import files_below, files_in, home_folder, subfolders
from total_recall.agents.instructions import InstructionFile, Instructions
from total_recall.agents.parts import CommandHooks, Remote, Server, Wiring, skill_in
from total_recall.agents.transcript import Transcript
from total_recall.agents.turns import Kind, Turn, key_of, text_at, text_of, text_parts, without_tags
from total_recall.agents.usage import Request, Tokens, Usage, keep_in, note_prompt, tokens_at
from total_recall.core.text.values import at
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record

NAME = "claude-code"

_TYPES_WITHOUT_SESSION = ("summary", "file-history-snapshot")
_NOISE_FLAGS = (
    "isMeta",
    "isSidechain",
    "isCompactSummary",
    "isVisibleInTranscriptOnly",
    "isApiErrorMessage",
)
_INJECTED_TAGS = (
    "system-reminder",
    "ide_opened_file",
    "ide_selection",
    "ide_diagnostics",
    "user-prompt-submit-hook",
    "session-start-hook",
)
_NOT_TYPED = (
    "<local-command-",
    "<bash-input>",
    "<bash-stdout>",
    "<bash-stderr>",
    "<task-notification>",
    "<teammate-message",
    "[Request interrupted",
    "Stop hook feedback:",
    "This session is being continued",
    "Caveat: The messages below were generated",
)

INSTRUCTIONS = Instructions(
    NAME,
    (InstructionFile("CLAUDE.md"), InstructionFile(".claude/CLAUDE.md")),
    (InstructionFile("CLAUDE.md"),),
    ("$CLAUDE_CONFIG_DIR", "~/.claude"),
    walks_up=True,
    # Only recent versions fall back on it, so nothing but an import is certain.
    agents_md="imported",
)
REMOTE = Remote({"type": "http"}, "${PWD:-}")


def roots(workspace: Workspace) -> list[str]:
    folder = home_folder(workspace, "CLAUDE_CONFIG_DIR", "~/.claude")
    return [f"{folder}/projects"] if workspace.settings.hosts.claude_code else []


def find(root: str) -> list[str]:
    """Deeper folders hold only subagents and tool output."""
    return [path for project in subfolders(root) for path in files_in(project, (".jsonl",))]


def recognises(transcript: Transcript) -> bool:
    return any(
        record.get("type") in _TYPES_WITHOUT_SESSION
        or {"type", "sessionId"} <= record.keys()
        or (record.get("type") in ("user", "assistant") and at(record, "message", "content"))
        for record in transcript.sample
    )


def read(transcript: Transcript) -> Iterator[Turn]:
    state = transcript.state
    for record in transcript.records():
        if any(record.get(flag) for flag in _NOISE_FLAGS):
            continue
        for key in ("sessionId", "cwd", "entrypoint"):
            if value := text_at(record, key):
                state[key] = value
        kind, text = _said(record)
        if not text:
            continue
        id, time = text_at(record, "uuid"), record.get("timestamp")
        session = state.get("sessionId", transcript.name)
        is_scripted = state.get("entrypoint", "").startswith("sdk-")
        yield Turn(
            kind,
            session,
            text,
            key=key_of(id, time, session),
            message_id=id,
            time=time,
            cwd=state.get("cwd", ""),
            origin="agent" if is_scripted and _author(record) != "human" else "user",
        )


def _said(record: Record) -> tuple[Kind, str]:
    type, content = record.get("type"), at(record, "message", "content")
    if type == "assistant":
        is_from_host = at(record, "message", "model") == "<synthetic>"
        return "assistant", "" if is_from_host else text_of(content)
    if _author(record) not in ("", "human"):
        return "user", ""
    if type == "attachment":
        return "user", _typed(_queued_prompt(record.get("attachment")))
    return "user", _typed(content) if type == "user" else ""


def _author(record: Record) -> str:
    return text_at(record, "origin", "kind") or text_at(record, "attachment", "origin", "kind")


def _queued_prompt(attachment: object) -> object:
    """What the user types while the agent is busy is stored only here."""
    if at(attachment, "type") != "queued_command" or at(attachment, "isMeta"):
        return None
    return at(attachment, "prompt") if at(attachment, "commandMode") in (None, "prompt") else None


def _typed(content: object) -> str:
    parts = (_typed_part(without_tags(part, _INJECTED_TAGS)) for part in text_parts(content))
    return "\n".join(part for part in parts if part)


def _typed_part(text: str) -> str:
    if text.startswith(("<command-name>", "<command-message>")):
        arguments = re.search(r"(?s)<command-args>(.*)</command-args>", text)
        return arguments[1].strip() if arguments else ""
    return "" if text.startswith(_NOT_TYPED) else text


def _request(record: Record, state: Record) -> Request | None:
    """One reply spans several lines, each with its usage so far."""
    keep_in(state, cwd=text_at(record, "cwd"))
    message = record.get("message")
    if record.get("type") == "user" and not record.get("isMeta"):
        note_prompt(state, text_of(at(message, "content")))
    if record.get("type") != "assistant":
        return None
    id, request_id = text_at(message, "id"), text_at(record, "requestId")
    time, usage = record.get("timestamp"), at(message, "usage")
    if not id or id != state.get("reply"):
        # Behind a proxy there is no request id, and ids like "msg_1" recur in other sessions.
        state.update(reply=id, first_line=key_of(text_at(record, "uuid"), time, ""))
    written = tokens_at(usage, "cache_creation_input_tokens")
    for_an_hour = min(written, tokens_at(usage, "cache_creation", "ephemeral_1h_input_tokens"))
    tokens = Tokens(
        tokens_at(usage, "input_tokens"),
        tokens_at(usage, "cache_read_input_tokens"),
        written - for_an_hour,
        for_an_hour,
        tokens_at(usage, "output_tokens"),
    )
    key = id + (request_id or ("" if len(id) > 20 else state["first_line"]))
    return Request(key, time, text_at(message, "model"), tokens)


def wiring(workspace: Workspace) -> Wiring:
    folder = INSTRUCTIONS.home(workspace.variables)
    servers = Path(home_folder(workspace, "CLAUDE_CONFIG_DIR", "~"), ".claude.json")
    hooks = CommandHooks(
        NAME, folder / "settings.json", off=("settings.json", "disableAllHooks", True)
    )
    server = Server(NAME, servers, names_transport=True, remote=REMOTE)
    return Wiring([hooks, server, skill_in(folder)], [folder], NAME)


def _billed(root: str) -> list[str]:
    return files_below(root, (".jsonl",), skip=("tool-results", "memory"))


USAGE = Usage(_billed, _request)
