"""Claude Code: one JSONL file per session, of which few records are dialogue."""

import re
from collections.abc import Iterator

from total_recall.agents.transcripts.folders import files_in, home_folder, subfolders
from total_recall.agents.transcripts.transcript import Transcript
from total_recall.agents.transcripts.turn import (
    Kind,
    Turn,
    key_of,
    text_at,
    text_of,
    text_parts,
    without_tags,
)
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
