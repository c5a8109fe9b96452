"""Codex CLI: rollouts hold each message twice, as an event and as the model saw it."""

import hashlib
import json
import os
import re
from collections.abc import Iterator

from total_recall.agents.editor import Editor, Trace
from total_recall.agents.folders import JSONL, files_below, home_folder
from total_recall.agents.instructions import InstructionFile, Instructions
from total_recall.agents.parts import (
    Approval,
    CommandHooks,
    Found,
    Remote,
    Server,
    Wiring,
    skill_in,
)
from total_recall.agents.transcript import Transcript
from total_recall.agents.turns import (
    PATCHED_FILE,
    Kind,
    Turn,
    command_turns,
    edit_turns,
    is_unique,
    text_at,
    text_of,
    text_parts,
)
from total_recall.agents.usage import Request, Tokens, Usage, keep_in, note_prompt, tokens_at
from total_recall.core.text.display import digest
from total_recall.core.text.encoding import read_text
from total_recall.core.text.redact import redact_id
from total_recall.core.text.values import at
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.projects import remote_name
from total_recall.core.workspace.records import Record, parse_record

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


_COUNTS = ("input_tokens", "cached_input_tokens", "cache_write_input_tokens", "output_tokens")

_FILES = (
    InstructionFile("AGENTS.md", cap_bytes=32 * 1024),
    InstructionFile("AGENTS.override.md", cap_bytes=32 * 1024, overrides=True),
)
INSTRUCTIONS = Instructions(NAME, _FILES, _FILES, ("$CODEX_HOME", "~/.codex"), walks_up=True)
# It fills in no variable, except as the whole of a header.
REMOTE = Remote(
    {"env_http_headers": {"Total-Recall-Project": "PWD"}},
    headers_key="http_headers",
    variable_key="bearer_token_env_var",
)
# It allows no more when a session ends.
_SECONDS = {"SessionEnd": 3}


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
    state, actions = transcript.state, _Actions()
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


def _approvals(hooks: CommandHooks) -> dict[str, Approval]:
    """Whether the user has approved our hook on each event. We never write this record."""
    settings = hooks.path.with_name("config.toml")
    state = Editor(settings, read_text(settings), Trace()).read(("hooks", "state"), dict)
    # Codex follows links in $CODEX_HOME, but not in ~/.codex.
    names = (hooks.path, os.path.join(os.path.realpath(hooks.path.parent), hooks.path.name))
    results = {}
    for found in hooks.find(read_text(hooks.path)):
        keys = (
            f"{name}:{_event_key(found)}:{found.position}:{found.position_in_group}"
            for name in names
        )
        results[found.event] = _approval(found, next(filter(None, map(state.get, keys)), None))
    return results


def _approval(found: Found, record: object) -> Approval:
    if at(record, "enabled") is False:
        return "switched off"
    if not (trusted := at(record, "trusted_hash")):
        return "unapproved"
    return "approved" if trusted == _hash(found) else "changed"


def _event_key(found: Found) -> str:
    return re.sub("(?<=.)(?=[A-Z])", "_", found.event).lower()


def _hash(found: Found) -> str:
    matcher = {"matcher": found.group["matcher"]} if found.group.get("matcher") else {}
    identity = {
        "event_name": _event_key(found),
        **matcher,
        "hooks": [{"async": False, **found.hook}],
    }
    written = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return f"sha256:{hashlib.sha256(written.encode(errors='replace')).hexdigest()}"


class _Actions:
    """Calls are kept only while a file is read, so no command reaches the saved state."""

    def __init__(self) -> None:
        self._calls: dict[str, str] = {}

    def of(self, record: Record) -> Iterator[Turn]:
        payload = record.get("payload")
        type, call = text_at(payload, "type"), text_at(payload, "call_id")
        item = at(payload, "item") if type == "item_completed" else None
        if at(item, "type") == "CommandExecution":
            self._calls.pop(text_at(item, "id"), None)
            command, output = _script(at(item, "command")), text_at(item, "aggregated_output")
            yield from command_turns(text_at(item, "id"), command, at(item, "exit_code"), output)
        elif type == "function_call":
            arguments = parse_record(text_at(payload, "arguments"))
            self._calls[call] = _script(at(arguments, "cmd") or at(arguments, "command"))
        elif type == "function_call_output":
            status, output = _result(text_of(at(payload, "output")))
            yield from command_turns(call, self._calls.pop(call, ""), status, output)
        elif type == "custom_tool_call":
            yield from edit_turns(call, re.findall(PATCHED_FILE, text_at(payload, "input")))


def _result(written: str) -> tuple[object, str]:
    """Older versions write JSON, and newer ones a few lines before the output."""
    if written.startswith("{") and (result := parse_record(written)):
        return at(result, "metadata", "exit_code"), text_at(result, "output")
    head, _, output = written.partition("\nOutput:\n")
    status = re.search(r"(?m)^(?:Process exited with code|Exit code:) (\d{1,3})$", head)
    return int(status[1]) if status else None, output


def _script(command: object) -> str:
    """From a string, or from arguments such as `bash -lc SCRIPT`."""
    if not isinstance(command, list):
        return command if isinstance(command, str) else ""
    words = list(map(str, command))
    return words[2] if len(words) == 3 and words[1] in ("-c", "-lc") else " ".join(words)


def _request(record: Record, state: Record) -> Request | None:
    """Its counter runs on through a thread, is often repeated, and a fork inherits it."""
    follow_thread(record, state)
    payload = record.get("payload")
    if record.get("type") == "session_meta":
        ids = (text_at(payload, "id"), text_at(payload, "forked_from_id"))
        state.setdefault("copies_from", []).extend(redact_id(id) for id in ids if id)
    elif record.get("type") == "turn_context":
        keep_in(state, model=text_at(payload, "model"))
    elif at(payload, "type") == "user_message" or at(payload, "item", "type") == "UserMessage":
        note_prompt(state, text_at(payload, "message") or text_of(at(payload, "item", "content")))
    if at(payload, "type") != "token_count" or not at(payload, "info"):
        return None
    total, last = (
        [tokens_at(payload, "info", f"{which}_token_usage", name) for name in _COUNTS]
        for which in ("total", "last")
    )
    before, state["total"] = state.get("total"), total
    if total == before and any(total):
        return None
    step = [now - then for now, then in zip(total, before or total, strict=True)]
    runs_on = any(step) and min(step) >= 0 and total != last
    given, read, written, output = step if runs_on else last if any(last) else total
    turn = state.get("turn", "")
    thread = turn if is_unique(turn) else state.get("root", "")
    key = (
        f"{thread} {total[0]} {total[-1]}" if any(total) else f"{thread} {record.get('timestamp')}"
    )
    tokens = Tokens(max(0, given - read - written), read, written, 0, output)
    return Request(key, record.get("timestamp"), state.get("model", ""), tokens)


def wiring(workspace: Workspace) -> Wiring:
    folder = INSTRUCTIONS.home(workspace.variables)
    off = ("config.toml", "features.hooks", False)
    hooks = CommandHooks(NAME, folder / "hooks.json", _SECONDS, off=off, approvals=_approvals)
    server = Server(NAME, folder / "config.toml", ("mcp_servers",), remote=REMOTE)
    note = (
        "Codex silently skips new or changed hooks until you start it and approve them in /hooks."
    )
    return Wiring([hooks, server, skill_in(folder)], [folder], NAME, (note,))


USAGE = Usage(find, _request)
