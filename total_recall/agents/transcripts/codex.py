"""Codex CLI: rollouts hold each message twice, as an event and as the model saw it."""

import re
from collections.abc import Iterator

from total_recall.agents.transcripts.folders import JSONL, files_below, home_folder
from total_recall.agents.transcripts.transcript import Transcript
from total_recall.agents.transcripts.turn import Kind, Turn, is_unique, text_at, text_of, text_parts
from total_recall.core.text.display import digest
from total_recall.core.text.values import at
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.projects import remote_name
from total_recall.core.workspace.records import Record

NAME = "codex"

_RECORD_TYPES = ("session_meta", "response_item", "event_msg", "turn_context")
_EVENT_KINDS: dict[str, Kind] = {
    "user_message": "user",
    "UserMessage": "user",
    "agent_message": "assistant",
    "AgentMessage": "assistant",
}
_NOT_TYPED = (
    "# AGENTS.md",
    "<INSTRUCTIONS>",
    "<environment_context>",
    "<skill>",
    "<turn_aborted>",
    "<subagent_notification>",
    "<recommended_plugins>",
    "<goal_context>",
    "<codex_internal_context",
    "<user_instructions>",
    "<user_shell_command>",
    "<user_action>",
    "<hook_prompt",
    "<image",
    "</image>",
)
# The editor extension puts the open files and the selection before this heading.
_EDITOR_CONTEXT = (
    r"(?s)\A\s*# (?:Context from my IDE|Files mentioned by).*?## My request for Codex:"
)


def roots(workspace: Workspace) -> list[str]:
    folder = home_folder(workspace, "CODEX_HOME", "~/.codex")
    folders = [f"{folder}/sessions", f"{folder}/archived_sessions"]
    return folders if workspace.settings.hosts.codex else []


def find(root: str) -> list[str]:
    return files_below(root, JSONL)


def recognises(transcript: Transcript) -> bool:
    return any(
        record.get("type") in _RECORD_TYPES and "payload" in record for record in transcript.sample
    )


def read(transcript: Transcript) -> Iterator[Turn]:
    from total_recall.agents.transcripts.actions import CodexActions  # an idle run only lists files

    state, actions = transcript.state, CodexActions()
    for record in transcript.records():
        follow_thread(record, state)
        session, cwd = state.get("session") or transcript.name, state.get("cwd", "")
        remote = state.get("remotes", {}).get(cwd, "")
        for action in actions.of(record):
            yield action._replace(
                session=session, time=record.get("timestamp"), cwd=cwd, remote=remote
            )
        said = _event(record, state) or _model_copy(record, state)
        if not said or state.get("subagent"):
            continue
        kind, text, id = said
        turn_id = state.get("turn", "")
        yield Turn(
            kind,
            session,
            text,
            # A fork copies its parent's turns under new times, so only the turn can identify them.
            key=turn_id if is_unique(turn_id) else f"{state.get('root') or session} {turn_id}",
            shares_key=True,
            message_id=id,
            time=record.get("timestamp"),
            cwd=cwd,
            remote=remote,
            origin="agent" if state.get("headless") else "user",
        )


def follow_thread(record: Record, state: Record) -> None:
    type, payload = record.get("type"), record.get("payload")
    if type == "session_meta":
        state["root"] = text_at(payload, "forked_from_id") or text_at(payload, "id")
        if "session" in state:
            return  # the parent's header, in a fork
        source = at(payload, "source")
        state["session"] = text_at(payload, "id")
        state["headless"] = source in ("exec", "mcp") or at(payload, "originator") == "codex_exec"
        state["subagent"] = source == "subagent" or at(source, "subagent") is not None
        if at(payload, "history_mode") == "paginated":
            state["events"] = {"user": True, "assistant": True}
    if type in ("session_meta", "turn_context") and (cwd := text_at(payload, "cwd")):
        state["cwd"] = cwd
        if remote := remote_name(text_at(payload, "git", "repository_url")):
            state["remotes"] = {cwd: remote}
    is_turn = at(payload, "type") == "task_started" or type == "turn_context"
    is_message = text_at(payload, "item", "type") in _EVENT_KINDS
    if (is_turn or is_message) and (turn_id := text_at(payload, "turn_id")):
        state["turn"] = turn_id


def _event(record: Record, state: Record) -> tuple[Kind, str, str] | None:
    event = record.get("payload")
    item = at(event, "item") if at(event, "type") == "item_completed" else event
    kind = _EVENT_KINDS.get(text_at(item, "type"))
    if record.get("type") != "event_msg" or kind is None:
        return None
    text = _text(kind, at(item, "message") or at(item, "content"))
    state.setdefault("events", {})[kind] = True
    if not text or state.pop(f"last {kind}", None) == digest(text):
        return None  # its copy came first, and was taken
    return kind, text, text_at(item, "id")


def _model_copy(record: Record, state: Record) -> tuple[Kind, str, str] | None:
    """Taken only until the file proves to have events, since the host adds text of its own."""
    item = record.get("payload")
    if record.get("type") != "response_item" or at(item, "type") != "message":
        return None
    role = text_at(item, "role")
    if role in ("system", "developer"):
        return "system", text_of(at(item, "content")), ""
    if role not in ("user", "assistant") or at(state, "events", role):
        return None
    kind: Kind = "user" if role == "user" else "assistant"
    if not (text := _text(kind, at(item, "content"))):
        return None
    state[f"last {kind}"] = digest(text)
    return kind, text, text_at(item, "id")


def _text(kind: Kind, content: object) -> str:
    if kind == "assistant":
        return text_of(content).strip()
    typed = (part for part in text_parts(content) if not part.lstrip().startswith(_NOT_TYPED))
    return re.sub(_EDITOR_CONTEXT, "", "\n".join(typed)).strip()
