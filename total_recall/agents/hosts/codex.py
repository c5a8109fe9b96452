"""Codex CLI: rollouts hold each message twice, as an event and as the model saw it."""

import json
import os
import re
from collections.abc import Iterator

from total_recall.agents.editor import Editor, Trace
from total_recall.agents.folders import JSONL, files_below, files_in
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
    REWOUND_PROMPTS,
    Kind,
    Turn,
    answer_turns,
    command_turns,
    edit_turns,
    is_unique,
    memory_turns,
    patched_files,
    pull_request_turns,
    records_at,
    task_turn,
    text_at,
    text_of,
    text_parts,
)
from total_recall.agents.usage import Request, Tokens, Usage, keep_in, note_prompt, tokens_at
from total_recall.core.clock import parse_time
from total_recall.core.text.display import digest
from total_recall.core.text.encoding import read_text
from total_recall.core.text.redact import redact_id, without_private
from total_recall.core.text.values import at, strings
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.projects import remote_name
from total_recall.core.workspace.records import Record, parse_record, read_json

NAME = "codex"
RESUME = "codex resume {}"
VARIABLES = ("CODEX_HOME",)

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
_EDITOR_CONTEXT = r"(?s)\A\s*# (?:Context from my IDE|Files mentioned by).*?## My request{}:"
_PLANS = ("A previous agent produced the plan below", "PLEASE IMPLEMENT THIS PLAN")
_IMPORTED = "external-import-"
_IMPORT_MARK = "<EXTERNAL SESSION IMPORTED>"
# In a script that calls the tools, as newer models write.
_SCRIPTED_COMMAND = r'\bcmd"?:\s*("(?:[^"\\]|\\.)*")'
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
_NOTE = "Codex silently skips new or changed hooks until you start it and approve them in /hooks."


def roots(workspace: Workspace) -> list[str]:
    folder = INSTRUCTIONS.home(workspace.variables)
    return [f"{folder}/sessions", f"{folder}/archived_sessions", f"{folder}/memories"]


def find(root: str) -> list[str]:
    """Its other memory files repeat that one, and name no project."""
    return files_in(root, ("MEMORY.md",)) if root.endswith("/memories") else _rollouts(root)


def _rollouts(root: str) -> list[str]:
    return [] if root.endswith("/memories") else files_below(root, JSONL)


def _memories(transcript: Transcript) -> Iterator[Turn]:
    has_exclusions = transcript.workspace.settings.privacy.exclude_projects
    for group in re.split(r"(?m)^(?=# )", without_private(transcript.whole_text()).public):
        named = re.search(r"(?m)^applies_to:.*?\bcwd=`?(/[^;`\n]*)", group)
        if named or not has_exclusions:  # else it might belong to one of them
            yield from memory_turns(group, named[1].strip() if named else "")


def recognises(transcript: Transcript) -> bool:
    return any(
        (record.get("type") in _RECORD_TYPES and "payload" in record) or "record_type" in record
        for record in transcript.sample
    )


def read(transcript: Transcript) -> Iterator[Turn]:
    state = transcript.state
    if transcript.path.endswith(".md"):
        yield from _memories(transcript)
        return
    for line in transcript.records():
        record = _in_envelope(line)
        _follow_thread(record, state)
        session, cwd = state.get("session") or transcript.name, state.get("cwd", "")
        turn_id, time = state.get("turn", ""), record.get("timestamp")
        turns = [*_done(record, transcript), *_said(record, state)]
        if turn_id.startswith(_IMPORTED):
            time = state.get("started") or time  # each line has the time of the import
            turns = [] if _has_source(transcript, session) else turns
        # A fork copies its parent's turns under new times, so only the turn can identify them.
        key = turn_id if is_unique(turn_id) else f"{state.get('root') or session} {turn_id}"
        for turn in turns:
            yield turn._replace(
                session=state.get("parent") or session,
                key=turn.key or key,
                time=time,
                cwd=cwd,
                remote=state.get("remotes", {}).get(cwd, ""),
                branch=state.get("branch", ""),
                origin="agent" if state.get("headless") else "user",
            )


def _in_envelope(line: Record) -> Record:
    """The oldest rollouts have the bare items, after a bare header."""
    if "payload" in line:
        return line
    type = "response_item" if "type" in line else "session_meta" if "id" in line else ""
    return {"type": type, "payload": line, "timestamp": line.get("timestamp")}


def _has_source(transcript: Transcript, session: str) -> bool:
    """Whether an imported session is also read where it came from."""
    workspace = transcript.workspace
    home = INSTRUCTIONS.home(workspace.variables)
    listed = read_json(home / "external_agent_session_imports.json")
    return workspace.settings.hosts.claude_code and any(
        one.get("imported_thread_id") == session and os.path.isfile(text_at(one, "source_path"))
        for one in records_at(listed, "records")
    )


def _said(record: Record, state: Record) -> Iterator[Turn]:
    said, payload = _event(record, state) or _model_copy(record, state), record.get("payload")
    if state.get("subagent"):
        return
    if record.get("type") == "compacted":
        yield Turn("summary", text_at(payload, "message"))
    elif at(payload, "item", "type") == "Plan":
        yield Turn("plan", text_at(payload, "item", "text"))
    elif at(payload, "type") == "thread_rolled_back":
        times, count = state.get("prompts", []), tokens_at(payload, "num_turns")
        yield from (Turn("rewind", str(time)) for time in times[-count:][: bool(count)])
        del times[len(times) - count :]
    elif said and said.text != _IMPORT_MARK:
        if said.kind == "user" and (moment := parse_time(record.get("timestamp"))):
            times = [*state.get("prompts", []), int(moment.timestamp())]
            state["prompts"] = times[-REWOUND_PROMPTS:]
        yield _prompt(said) if said.kind == "user" else said


def _prompt(turn: Turn) -> Turn:
    text = turn.text
    if text.startswith("<heartbeat>"):
        return turn._replace(kind="wake-up", was=text)
    if text.startswith(_PLANS):
        return turn._replace(kind="plan", text=text.partition("\n")[2] or text, was=text)
    typed = re.sub(_EDITOR_CONTEXT.format(""), "", text).strip()
    return turn._replace(text=typed, was=text) if typed != text else turn


def _done(record: Record, transcript: Transcript) -> Iterator[Turn]:
    payload = record.get("payload")
    type, call = text_at(payload, "type"), text_at(payload, "call_id")
    item = at(payload, "item") if type == "item_completed" else None
    if at(item, "type") == "CommandExecution":
        transcript.take(text_at(item, "id"))
        command, output = _script(at(item, "command")), text_at(item, "aggregated_output")
        yield from command_turns(text_at(item, "id"), command, at(item, "exit_code"), output)
    elif type == "function_call":
        transcript.hold(call, record)
    elif type == "function_call_output":
        yield from _outcome(call, text_of(at(payload, "output")), transcript)
    elif type == "custom_tool_call" and at(payload, "name") == "exec":
        for written in re.findall(_SCRIPTED_COMMAND, text_at(payload, "input")):
            yield from command_turns(call, text_at(parse_record(f'{{"":{written}}}'), ""), None, "")
    elif type == "custom_tool_call":
        yield from edit_turns(call, patched_files(text_at(payload, "input")))
    elif type == "patch_apply_end" and isinstance(changes := at(payload, "changes"), dict):
        yield from edit_turns(call, list(changes) if at(payload, "success") else [])


def _outcome(id: str, written: str, transcript: Transcript) -> Iterator[Turn]:
    """Older versions write JSON, and newer ones a few lines before the output."""
    head, _, output = written.partition("\nOutput:\n")
    running = re.search(r"(?m)^Process running with session ID (\d+)$", head)
    process = f"process {running[1]}" if running else ""
    # A command that goes on ends in the result of a later call, which names its process.
    call = _call(transcript.take(id, as_name=f"first {process}" if process else ""))
    if process:
        is_poll = call["name"] == "write_stdin"
        transcript.take(f"first {process}", as_name="" if is_poll else process)
        return
    if call["name"] == "write_stdin":
        call = _call(transcript.take(f"process {text_at(call, 'given', 'session_id')}"))
    given, result = call["given"], parse_record(written) if written.startswith("{") else None
    if call["name"] == "update_plan":
        steps = records_at(given, "plan")
        yield from (task_turn(text_at(step, "step"), step.get("status")) for step in steps)
    elif call["name"] == "request_user_input" and not transcript.state.get("subagent"):
        for asked in records_at(given, "questions"):
            answer = ", ".join(strings(at(result, "answers", text_at(asked, "id"), "answers")))
            yield from answer_turns(id, text_at(asked, "question"), answer)
    elif call["name"].endswith("create_pull_request"):
        yield from pull_request_turns(written)
    else:
        ended = re.search(r"(?m)^(?:Process exited with code|Exit code:) (\d{1,3})$", head)
        status = int(ended[1]) if ended else at(result, "metadata", "exit_code")
        command = _script(at(given, "cmd") or at(given, "command"))
        yield from command_turns(call["id"], command, status, text_at(result, "output") or output)


def _call(record: Record) -> Record:
    call = record.get("payload", record)
    given = parse_record(text_at(call, "arguments"))
    return {"id": text_at(call, "call_id"), "name": text_at(call, "name"), "given": given}


def _follow_thread(record: Record, state: Record) -> None:
    type, payload = record.get("type"), record.get("payload")
    if type == "session_meta":
        state["root"] = text_at(payload, "forked_from_id") or text_at(payload, "id")
        if "session" in state:
            return  # the parent's header, in a fork
        source = at(payload, "source")
        state["session"] = text_at(payload, "id")
        state["headless"] = source in ("exec", "mcp") or at(payload, "originator") == "codex_exec"
        state["subagent"] = source == "subagent" or at(source, "subagent") is not None
        spawned = text_at(source, "subagent", "thread_spawn", "parent_thread_id")
        keep_in(state, branch=text_at(payload, "git", "branch"), parent=spawned)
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
        state["started"] = tokens_at(payload, "started_at") or state.get("started")


def _event(record: Record, state: Record) -> Turn | None:
    event = record.get("payload")
    item = at(event, "item") if at(event, "type") == "item_completed" else event
    kind = _EVENT_KINDS.get(text_at(item, "type"))
    if record.get("type") != "event_msg" or kind is None:
        return None
    text = _text(kind, at(item, "message") or at(item, "content"))
    state.setdefault("events", {})[kind] = True
    if not text or state.pop(f"last {kind}", None) == digest(text):
        return None  # its copy came first, and was taken
    return Turn(kind, text, shares_key=True, message_id=text_at(item, "id"))


def _model_copy(record: Record, state: Record) -> Turn | None:
    """Taken only until the file proves to have events, since the host adds text of its own."""
    item = record.get("payload")
    if record.get("type") != "response_item" or at(item, "type") != "message":
        return None
    role = at(item, "role")
    if role in ("system", "developer"):
        return Turn("system", text_of(at(item, "content")), shares_key=True)
    if role not in ("user", "assistant") or at(state, "events", role):
        return None
    if not (text := _text(role, at(item, "content"))):
        return None
    state[f"last {role}"] = digest(text)
    return Turn(role, text, shares_key=True, message_id=text_at(item, "id"))


def _text(kind: Kind, content: object) -> str:
    if kind == "assistant":
        return text_of(content).strip()
    typed = (part for part in text_parts(content) if not part.lstrip().startswith(_NOT_TYPED))
    return re.sub(_EDITOR_CONTEXT.format(" for Codex"), "", "\n".join(typed)).strip()


def _approvals(hooks: CommandHooks) -> dict[str, Approval]:
    """Whether the user has approved our hook on each event. We never write this record."""
    settings = hooks.path.with_name("config.toml")
    state = Editor(settings, read_text(settings), Trace()).read(("hooks", "state"), dict)
    # Codex follows links in $CODEX_HOME, but not in ~/.codex.
    names = (hooks.path, os.path.join(os.path.realpath(hooks.path.parent), hooks.path.name))
    results = {}
    for found in hooks.find(read_text(hooks.path)):
        event = re.sub("(?<=.)(?=[A-Z])", "_", found.event).lower()
        keys = (f"{name}:{event}:{found.group_keys[-1]}:{found.keys[-1]}" for name in names)
        results[found.event] = _approval(event, found, next(filter(None, map(state.get, keys)), {}))
    return results


def _approval(event: str, found: Found, record: object) -> Approval:
    if at(record, "enabled") is False:
        return "switched off"
    if not (trusted := at(record, "trusted_hash")):
        return "unapproved"
    matcher = {"matcher": found.group["matcher"]} if found.group.get("matcher") else {}
    identity = {"event_name": event, **matcher, "hooks": [{"async": False, **found.hook}]}
    written = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return "approved" if trusted == f"sha256:{digest(written, length=64)}" else "changed"


def _script(command: object) -> str:
    """From a string, or from arguments such as `bash -lc SCRIPT`."""
    if not isinstance(command, list):
        return command if isinstance(command, str) else ""
    words = list(map(str, command))
    return words[2] if len(words) == 3 and words[1] in ("-c", "-lc") else " ".join(words)


def _requests(record: Record, state: Record) -> Iterator[Request]:
    """Its counter runs on through a thread, is often repeated, and a fork inherits it."""
    _follow_thread(record, state)
    payload = record.get("payload")
    if record.get("type") == "session_meta":
        ids = (text_at(payload, "id"), text_at(payload, "forked_from_id"))
        state.setdefault("copies_from", []).extend(redact_id(id) for id in ids if id)
    elif record.get("type") == "turn_context":
        keep_in(state, model=text_at(payload, "model"))
    elif at(payload, "type") == "user_message" or at(payload, "item", "type") == "UserMessage":
        note_prompt(state, text_at(payload, "message") or text_of(at(payload, "item", "content")))
    if record.get("type") == "token_usage_record":
        used = [tokens_at(payload, "usage", name) for name in _COUNTS]
        state["response"] = [digest(text_at(payload, "response_id")), *used]
    elif record.get("type") == "compacted":  # which the counter leaves out
        id, *used = state.pop("response", [""])
        if id == digest(text_at(payload, "compaction_response_id")):
            yield Request(id, record.get("timestamp"), state.get("model", ""), _tokens(*used))
    if at(payload, "type") != "token_count" or not at(payload, "info"):
        return
    total, last = (
        [tokens_at(payload, "info", f"{which}_token_usage", name) for name in _COUNTS]
        for which in ("total", "last")
    )
    before, state["total"] = state.get("total"), total
    if total == before and any(total):
        return
    step = [now - then for now, then in zip(total, before or total, strict=True)]
    runs_on = any(step) and min(step) >= 0 and total != last
    tokens = _tokens(*(step if runs_on else last if any(last) else total))
    turn = state.get("turn", "")
    thread = turn if is_unique(turn) else state.get("root", "")
    time = record.get("timestamp")
    key = f"{thread} {total[0]} {total[-1]}" if any(total) else f"{thread} {time}"
    yield Request(key, time, state.get("model", ""), tokens)


def _tokens(given: int, read: int, written: int, output: int) -> Tokens:
    return Tokens(max(0, given - read - written), read, written, 0, output)


def wiring(workspace: Workspace) -> Wiring:
    folder = INSTRUCTIONS.home(workspace.variables)
    off = ("config.toml", "features.hooks", False)
    hooks = CommandHooks(NAME, folder / "hooks.json", _SECONDS, off=off, approvals=_approvals)
    server = Server(NAME, folder / "config.toml", ("mcp_servers",), remote=REMOTE)
    return Wiring([hooks, server, skill_in(folder)], [folder], NAME, (_NOTE,))


USAGE = Usage(_rollouts, _requests)
