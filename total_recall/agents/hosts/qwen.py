"""Qwen Code: Claude Code's records around Gemini's messages."""

from collections.abc import Iterator

from total_recall.agents.folders import files_in, home_folder, subfolders
from total_recall.agents.instructions import InstructionFile, Instructions
from total_recall.agents.parts import CommandHooks, Server, Wiring, skill_in
from total_recall.agents.transcript import Transcript
from total_recall.agents.turns import (
    Turn,
    command_turns,
    edit_turns,
    key_of,
    records_at,
    task_turn,
    text_at,
    text_of,
    without_tags,
)
from total_recall.core.text.values import at
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record

NAME = "qwen"
RESUME = "qwen --resume {}"
VARIABLES = ("QWEN_HOME", "QWEN_RUNTIME_DIR")

_INJECTED_TAGS = ("qwen:user-prompt-submit-context", "system-reminder")
_ATTACHED_FILES = "--- Content from referenced files ---"

_FILES = (InstructionFile("QWEN.md"), InstructionFile("AGENTS.md"))
INSTRUCTIONS = Instructions(
    NAME, _FILES, _FILES, ("$QWEN_HOME", "~/.qwen"), walks_up=True, settings_folder=".qwen"
)


def roots(workspace: Workspace) -> list[str]:
    home = home_folder(workspace, "QWEN_HOME", "~/.qwen")
    folder = home_folder(workspace, "QWEN_RUNTIME_DIR", home)
    return [f"{folder}/projects"] if workspace.settings.hosts.qwen else []


def find(root: str) -> list[str]:
    return [path for each in subfolders(root) for path in files_in(f"{each}/chats", (".jsonl",))]


def recognises(transcript: Transcript) -> bool:
    return any("sessionId" in one and at(one, "message", "parts") for one in transcript.sample)


def read(transcript: Transcript) -> Iterator[Turn]:
    for record in transcript.records():
        session = text_at(record, "sessionId") or transcript.name
        id, time = text_at(record, "uuid"), record.get("timestamp")
        for turn in () if record.get("isSidechain") else _turns(record, transcript):
            yield turn._replace(
                session=session,
                key=turn.key or key_of(id, time, session),
                message_id=id,
                time=time,
                cwd=text_at(record, "cwd"),
                branch=text_at(record, "gitBranch"),
            )


def _turns(record: Record, transcript: Transcript) -> Iterator[Turn]:
    type, parts = record.get("type"), records_at(record, "message", "parts")
    if type == "user":
        is_typed = record.get("subtype") in (None, "mid_turn_user_message")
        text = text_at(record, "systemPayload", "displayText") or text_of(parts)
        if is_typed and record.get("provenance") in (None, "real_user"):
            yield Turn("user", "", without_tags(text, _INJECTED_TAGS).partition(_ATTACHED_FILES)[0])
        elif record.get("subtype") == "cron":
            yield Turn("wake-up", "")
    elif type == "assistant":
        yield Turn("assistant", "", text_of(parts))
        for call in filter(None, (text_at(part, "functionCall", "id") for part in parts)):
            transcript.hold(call, record)
    elif type == "tool_result":
        id = text_at(record, "toolCallResult", "callId")
        calls = (
            one.get("functionCall") for one in records_at(transcript.take(id), "message", "parts")
        )
        called = next((one for one in calls if at(one, "id") == id), None)
        yield from _done(text_at(record, "uuid"), called, record.get("toolCallResult"))
    elif record.get("subtype") == "custom_title":
        yield Turn("title", "", text_at(record, "systemPayload", "customTitle"))


def _done(id: str, call: object, result: object) -> Iterator[Turn]:
    tool, given, shown = at(call, "name"), at(call, "args"), at(result, "resultDisplay")
    if tool == "run_shell_command" and at(result, "status") != "cancelled":
        output = text_at(shown, "output") or text_at(shown)
        command, purpose = text_at(given, "command"), text_at(given, "description")
        yield from command_turns(id, command, at(shown, "exitCode"), output, purpose)
    elif at(result, "status") != "success":
        return
    elif tool in ("edit", "replace", "write_file"):
        yield from edit_turns(id, [text_at(given, "file_path")])
    elif tool == "todo_write":
        todos = records_at(given, "todos")
        yield from (task_turn(text_at(todo, "content"), todo.get("status")) for todo in todos)


def wiring(workspace: Workspace) -> Wiring:
    folder = INSTRUCTIONS.home(workspace.variables)
    settings, off = folder / "settings.json", ("settings.json", "disableAllHooks", True)
    hooks = CommandHooks(NAME, settings, units_per_second=1000, off=off)
    return Wiring([hooks, Server(NAME, settings), skill_in(folder)], [folder], NAME)
