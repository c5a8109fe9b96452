"""Claude Code: one JSONL file per session, of which few records are dialogue."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from total_recall.agents.folders import (
    files_below,
    files_in,
    folder_of_slug,
    home_folder,
    subfolders,
)
from total_recall.agents.instructions import InstructionFile, Instructions
from total_recall.agents.parts import CommandHooks, Remote, Server, Wiring, skill_in
from total_recall.agents.transcript import Transcript
from total_recall.agents.turns import (
    Tools,
    Turn,
    answer_turns,
    key_of,
    memory_turns,
    pull_request_turns,
    records_at,
    rewind_turns,
    task_turn,
    text_at,
    text_of,
    text_parts,
    without_tags,
)
from total_recall.agents.usage import Request, Tokens, Usage, keep_in, note_prompt, tokens_at
from total_recall.core.clock import parse_time
from total_recall.core.text.display import digest
from total_recall.core.text.redact import without_private
from total_recall.core.text.values import at, strings
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record

NAME = "claude-code"

RESUME = "claude --resume {}"
VARIABLES = ("CLAUDE_CONFIG_DIR",)

_SESSION_KEYS = ("sessionId", "cwd", "entrypoint", "gitBranch")
_EDITORS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
_TOOLS = Tools(("Bash",), _EDITORS, ("TodoWrite",), paths=("file_path", "notebook_path"))
_OWN_TOOLS = ("AskUserQuestion", "ExitPlanMode", "TaskCreate", "TaskUpdate")
_HELD = (*_TOOLS.shells, *_TOOLS.editors, *_TOOLS.todo_lists, *_OWN_TOOLS)
# A script sends its next prompt at once. A person first reads the reply, and then types.
_SECONDS_TO_ANSWER = 4
_PLAN = "Implement the following plan:"
_REFUSAL = "The user doesn't want to proceed"
_FEEDBACK = "the user said:\n"
# What the host itself writes in the place of feedback.
_NO_FEEDBACK = "The user wants to clarify"
_TYPES_WITHOUT_SESSION = ("summary", "file-history-snapshot")
_INJECTED_TAGS = (
    "system-reminder",
    "ide_opened_file",
    "ide_selection",
    "ide_diagnostics",
    "user-prompt-submit-hook",
    "session-start-hook",
    "system_instruction",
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
    return [f"{INSTRUCTIONS.home(workspace.variables)}/projects"]


def find(root: str) -> list[str]:
    """Other folders hold only subagents and tool output."""
    return [
        path
        for project in subfolders(root)
        for path in (*files_in(project, (".jsonl",)), *files_in(f"{project}/memory", (".md",)))
    ]


def recognises(transcript: Transcript) -> bool:
    return any(
        record.get("type") in _TYPES_WITHOUT_SESSION
        or {"type", "sessionId"} <= record.keys()
        or (record.get("type") in ("user", "assistant") and at(record, "message", "content"))
        for record in transcript.sample
    )


def read(transcript: Transcript) -> Iterator[Turn]:
    state = transcript.state
    if transcript.path.endswith(".md"):
        if folder := _folder_of_memory(transcript):
            yield from memory_turns(without_private(transcript.whole_text()).public, folder)
        return
    for record in transcript.records():
        if record.get("isSidechain") or record.get("isApiErrorMessage"):
            continue
        keep_in(state, **{key: text_at(record, key) for key in _SESSION_KEYS})
        session = state.get("sessionId", transcript.name)
        cwd, branch = state.get("cwd", ""), state.get("gitBranch", "")
        for source, turn in _with_queued(record, transcript):
            time = source.get("timestamp")
            is_typed = _is_attended(turn, time, state) or _author(source) == "human"
            if turn.origin == "user" and not is_typed:
                turn = turn._replace(origin="agent")
            yield turn.placed(session, text_at(source, "uuid"), time, cwd, branch)


def _is_attended(turn: Turn, time: object, state: Record) -> bool:
    """Whether a person is known to be there.

    Editors drive it through the TypeScript SDK as scripts do, and only the pace tells them apart.
    """
    entrypoint = state.get("entrypoint", "")
    if entrypoint == "sdk-ts" and "attended" not in state and (moment := parse_time(time)):
        if turn.kind == "assistant":
            state["replied"] = moment.timestamp()
        elif turn.kind == "user" and turn.text:
            pause = moment.timestamp() - state.pop("replied", moment.timestamp())
            state.update({"attended": True} if pause >= _SECONDS_TO_ANSWER else {})
    return not entrypoint.startswith("sdk-") or (entrypoint == "sdk-ts" and "attended" in state)


def _folder_of_memory(memory: Transcript) -> str:
    """The sessions beside it name the folder exactly, until the host deletes them."""
    project = Path(memory.path).parent.parent
    for path in sorted(files_in(str(project), (".jsonl",)))[:3]:
        with suppress(OSError, ValueError), Transcript(memory.workspace, path, {}) as session:
            if cwd := next(filter(None, (text_at(one, "cwd") for one in session.sample)), ""):
                return cwd
    if re.sub("[^A-Za-z0-9]", "-", folder := folder_of_slug(project.name)) == project.name:
        return folder
    # It cannot be told which folder that was, so it might be an excluded one.
    return "" if memory.workspace.settings.privacy.exclude_projects else f"/{project.name}"


def _with_queued(record: Record, transcript: Transcript) -> Iterator[tuple[Record, Turn]]:
    """What is typed while the agent works may never get a record but that of the queue.

    It is known to get none once the queue has given it up and the agent has gone on.
    """
    # By a digest of its words: whether the queue has given it up.
    queue: dict[str, bool] = transcript.state.setdefault("queue", {})
    if record.get("type") == "queue-operation":
        text = _typed(record.get("content")).text
        if record.get("operation") == "enqueue" and text and not re.match(r'/|\{"task_id"', text):
            queue[digest(text)] = False
            transcript.hold(digest(text), record)
        elif record.get("operation") == "remove":
            queue.update(dict.fromkeys(queue, True))
        elif record.get("operation") == "popAll":
            queue.clear()
    elif record.get("type") == "assistant":
        for mark in [mark for mark, is_taken in queue.items() if is_taken]:
            del queue[mark]
            queued = transcript.take(mark)
            yield queued, _typed(queued.get("content"))
    for turn in _turns(record, transcript):
        if turn.kind == "user" and queue:
            queue.pop(digest(turn.text), None)
        yield record, turn


def _turns(record: Record, transcript: Transcript) -> Iterator[Turn]:
    type, content = record.get("type"), at(record, "message", "content")
    if type == "assistant" and at(record, "message", "model") != "<synthetic>":
        yield Turn("assistant", text_of(content))
        for part in records_at(record, "message", "content"):
            if part.get("type") == "tool_use" and part.get("name") in _HELD:
                transcript.hold(text_at(part, "id"), record)
    elif type == "pr-link":
        yield from pull_request_turns(text_at(record, "prUrl"))
    elif type == "ai-title":
        yield Turn("title", text_at(record, "aiTitle"))
    elif _author(record) == "channel":
        sender = re.search(r' user="([^"]{1,80})"', text := text_of(content))
        text = re.sub(r"</?channel\b[^>]*>", "", text).strip()
        yield Turn("user", text, name=sender[1] if sender else "A channel", origin="external")
    elif record.get("isCompactSummary"):
        yield Turn("summary", text_of(content))
    elif _author(record) not in ("", "human") or record.get("isMeta"):
        return
    elif type == "attachment":
        yield _typed(_queued_prompt(record.get("attachment")))
    elif type == "user" and not record.get("isVisibleInTranscriptOnly"):
        for part in records_at(record, "message", "content"):
            if part.get("type") == "tool_result":
                yield from _done(part, record, transcript)
        if (turn := _typed(content)).text:
            parent = text_at(record, "parentUuid")
            yield from rewind_turns(parent, record.get("timestamp"), transcript.state)
            is_plan = record.get("planContent") or turn.text.startswith(_PLAN)
            plan = turn.text.removeprefix(_PLAN)
            yield Turn("plan", plan, was=turn.text) if is_plan else turn


def _done(result: Record, record: Record, transcript: Transcript) -> Iterator[Turn]:
    """What a tool's result says that the agent did, or that the user answered."""
    id, output = text_at(result, "tool_use_id"), text_of(result.get("content"))
    calls = records_at(transcript.take(id), "message", "content")
    call = next((part for part in calls if part.get("id") == id), {})
    tool, given, details = call.get("name"), call.get("input"), record.get("toolUseResult")
    if result.get("is_error") and output.startswith(_REFUSAL):
        feedback = without_tags(output, _INJECTED_TAGS).partition(_FEEDBACK)[2]
        yield Turn("user", "" if feedback.startswith(_NO_FEEDBACK) else feedback, key=id)
    elif tool == "Bash":
        failed = re.match(r"(?:Error: )?Exit code (\d{1,3})\b", output)
        is_unfinished = at(given, "run_in_background") or at(details, "interrupted")
        status = (failed and int(failed[1])) if result.get("is_error") else 0
        yield from _TOOLS.turns(id, tool, given, None if is_unfinished else status, output)
    elif result.get("is_error"):
        return
    elif tool == "AskUserQuestion" and isinstance(answers := at(details, "answers"), dict):
        for question, answer in answers.items():
            yield from answer_turns(id, question, ", ".join(strings(answer)))
    elif tool == "ExitPlanMode":
        yield Turn("plan", text_at(given, "plan") or text_at(details, "plan"), key=id)
    elif tool == "TaskCreate":
        transcript.hold(f"task {text_at(details, 'task', 'id')}", record)
        yield task_turn(text_at(given, "subject"), "pending")
    elif tool == "TaskUpdate" and at(given, "status") in ("completed", "deleted"):
        created = transcript.take(f"task {text_at(given, 'taskId')}")
        yield task_turn(text_at(created, "toolUseResult", "task", "subject"), "completed")
    else:
        yield from _TOOLS.turns(id, tool, given)


def _author(record: Record) -> str:
    return text_at(record, "origin", "kind") or text_at(record, "attachment", "origin", "kind")


def _queued_prompt(attachment: object) -> object:
    if at(attachment, "type") != "queued_command" or at(attachment, "isMeta"):
        return None
    return at(attachment, "prompt") if at(attachment, "commandMode") in (None, "prompt") else None


def _typed(content: object) -> Turn:
    parts = (without_tags(part, _INJECTED_TAGS) for part in text_parts(content))
    named = [_with_command(part) for part in parts if not part.startswith(_NOT_TYPED)]
    text, was = ("\n".join(filter(None, (each[side] for each in named))) for side in (0, 1))
    return Turn("user", text, was=was if was != text else "")


def _with_command(text: str) -> tuple[str, str]:
    """With the name of its slash command, and without. A bare /clear or /exit says nothing."""
    if not text.startswith(("<command-name>", "<command-message>")):
        return text, text
    name, arguments = (
        "".join(re.findall(rf"(?s)<command-{tag}>(.*)</command-{tag}>", text)).strip()
        for tag in ("name", "args")
    )
    is_prompt = arguments or text.startswith("<command-message>")
    return f"{name} {arguments}".strip() if is_prompt else "", arguments


def wiring(workspace: Workspace) -> Wiring:
    folder = INSTRUCTIONS.home(workspace.variables)
    servers = Path(home_folder(workspace, "CLAUDE_CONFIG_DIR", "~"), ".claude.json")
    hooks = CommandHooks(
        NAME, folder / "settings.json", off=("settings.json", "disableAllHooks", True)
    )
    server = Server(NAME, servers, fixed={"type": "stdio"}, remote=REMOTE)
    return Wiring([hooks, server, skill_in(folder)], [folder], NAME)


def _requests(record: Record, state: Record) -> Iterator[Request]:
    """One reply spans several lines, each with its usage so far."""
    keep_in(state, cwd=text_at(record, "cwd"))
    message = record.get("message")
    if record.get("type") == "user" and not record.get("isMeta"):
        note_prompt(state, text_of(at(message, "content")))
    if record.get("type") != "assistant":
        return
    id, time = text_at(message, "id"), record.get("timestamp")
    if not id or id != state.get("reply"):
        # Behind a proxy there is no request id, and ids like "msg_1" recur in other sessions.
        state.update(reply=id, first_line=key_of(text_at(record, "uuid"), time, ""))
    # A side question repeats its parent's replies under other request ids.
    key = id if len(id) > 20 else id + (text_at(record, "requestId") or state["first_line"])
    yield Request(key, time, text_at(message, "model"), _tokens(at(message, "usage")))
    for place, step in enumerate(records_at(message, "usage", "iterations")):
        if step.get("type") == "advisor_message":  # another model's, and not in the sum
            yield Request(f"{key} {place}", time, text_at(step, "model"), _tokens(step))


def _tokens(usage: object) -> Tokens:
    written = tokens_at(usage, "cache_creation_input_tokens")
    for_an_hour = min(written, tokens_at(usage, "cache_creation", "ephemeral_1h_input_tokens"))
    return Tokens(
        tokens_at(usage, "input_tokens"),
        tokens_at(usage, "cache_read_input_tokens"),
        written - for_an_hour,
        for_an_hour,
        tokens_at(usage, "output_tokens"),
    )


USAGE = Usage(partial(files_below, endings=(".jsonl",), skip=("tool-results", "memory")), _requests)
