"""Qwen Code: Claude Code's records around Gemini's messages."""

from collections.abc import Iterator

from total_recall.agents.folders import files_in, home_folder, subfolders
from total_recall.agents.instructions import InstructionFile, Instructions
from total_recall.agents.parts import CommandHooks, Server, Wiring, skill_in
from total_recall.agents.transcript import Transcript
from total_recall.agents.turns import Tools, Turn, records_at, text_at, text_of, without_tags
from total_recall.core.text.values import at
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record

NAME = "qwen"
RESUME = "qwen --resume {}"
VARIABLES = ("QWEN_HOME", "QWEN_RUNTIME_DIR")

_TOOLS = Tools(("run_shell_command",), ("edit", "replace", "write_file"), ("todo_write",))
_INJECTED_TAGS = ("qwen:user-prompt-submit-context", "system-reminder")
_ATTACHED_FILES = "--- Content from referenced files ---"

_FILES = (InstructionFile("QWEN.md"), InstructionFile("AGENTS.md"))
INSTRUCTIONS = Instructions(
    NAME, _FILES, _FILES, ("$QWEN_HOME", "~/.qwen"), walks_up=True, settings_folder=".qwen"
)


def roots(workspace: Workspace) -> list[str]:
    home = str(INSTRUCTIONS.home(workspace.variables))
    return [home_folder(workspace, "QWEN_RUNTIME_DIR", home) + "/projects"]


def find(root: str) -> list[str]:
    return [path for each in subfolders(root) for path in files_in(f"{each}/chats", (".jsonl",))]


def recognises(transcript: Transcript) -> bool:
    return any("sessionId" in one and at(one, "message", "parts") for one in transcript.sample)


def read(transcript: Transcript) -> Iterator[Turn]:
    for record in transcript.records():
        session = text_at(record, "sessionId") or transcript.name
        id, time = text_at(record, "uuid"), record.get("timestamp")
        cwd, branch = text_at(record, "cwd"), text_at(record, "gitBranch")
        for turn in () if record.get("isSidechain") else _turns(record, transcript):
            yield turn.placed(session, id, time, cwd, branch)


def _turns(record: Record, transcript: Transcript) -> Iterator[Turn]:
    type, parts = record.get("type"), records_at(record, "message", "parts")
    if type == "user":
        is_typed = record.get("subtype") in (None, "mid_turn_user_message")
        text = text_at(record, "systemPayload", "displayText") or text_of(parts)
        if is_typed and record.get("provenance") in (None, "real_user"):
            yield Turn("user", without_tags(text, _INJECTED_TAGS).partition(_ATTACHED_FILES)[0])
        elif record.get("subtype") == "cron":
            yield Turn("wake-up")
    elif type == "assistant":
        yield Turn("assistant", text_of(parts))
        for call in filter(None, (text_at(part, "functionCall", "id") for part in parts)):
            transcript.hold(call, record)
    elif type == "tool_result":
        yield from _done(text_at(record, "uuid"), record.get("toolCallResult"), transcript)
    elif record.get("subtype") == "custom_title":
        yield Turn("title", text_at(record, "systemPayload", "customTitle"))


def _done(key: str, result: object, transcript: Transcript) -> Iterator[Turn]:
    id, status, shown = text_at(result, "callId"), at(result, "status"), at(result, "resultDisplay")
    parts = records_at(transcript.take(id), "message", "parts")
    calls = (part.get("functionCall") for part in parts)
    call = next((one for one in calls if at(one, "id") == id), None)
    if status == "success" or (at(call, "name") in _TOOLS.shells and status != "cancelled"):
        code, output = at(shown, "exitCode"), text_at(shown, "output") or text_at(shown)
        yield from _TOOLS.turns(key, at(call, "name"), at(call, "args"), code, output)


def wiring(workspace: Workspace) -> Wiring:
    folder = INSTRUCTIONS.home(workspace.variables)
    settings, off = folder / "settings.json", ("settings.json", "disableAllHooks", True)
    hooks = CommandHooks(NAME, settings, units_per_second=1000, off=off)
    return Wiring([hooks, Server(NAME, settings), skill_in(folder)], [folder], NAME)
