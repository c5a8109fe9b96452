"""Commands and edits in the transcripts of hosts whose hooks do not tell how they went."""

import re
from collections.abc import Iterator

from total_recall.agents.transcripts.turn import Turn, records_at, text_at, text_of
from total_recall.core.text.values import at
from total_recall.core.workspace.records import Record, parse_record

_PATCHED_FILE = r"(?m)^\*\*\* (?:Add|Update|Delete) File: (.+)"


class CodexActions:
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
            yield from _ran(text_at(item, "id"), command, at(item, "exit_code"), output)
        elif type == "function_call":
            arguments = parse_record(text_at(payload, "arguments"))
            self._calls[call] = _script(at(arguments, "cmd") or at(arguments, "command"))
        elif type == "function_call_output":
            status, output = _codex_result(text_of(at(payload, "output")))
            yield from _ran(call, self._calls.pop(call, ""), status, output)
        elif type == "custom_tool_call":
            yield from _edits(call, re.findall(_PATCHED_FILE, text_at(payload, "input")))


class OpenClawActions:
    def __init__(self) -> None:
        self._calls: dict[str, object] = {}

    def of(self, message: object) -> Iterator[Turn]:
        for part in records_at(message, "content"):
            if part.get("type") == "toolCall":
                self._calls[text_at(part, "id")] = part.get("arguments")
        if at(message, "role") != "toolResult":
            return
        call, tool = text_at(message, "toolCallId"), at(message, "toolName")
        given, output = self._calls.pop(call, None), text_of(at(message, "content"))
        if tool == "exec":
            yield from _ran(call, text_at(given, "command"), _exec_status(message, output), output)
        elif tool in ("edit", "write", "apply_patch") and not at(message, "isError"):
            named = text_at(given, "path") or text_at(given, "file_path")
            patched = re.findall(_PATCHED_FILE, text_at(given, "input"))
            yield from _edits(call, [named] if named else patched)


def _exec_status(message: object, output: str) -> object:
    if written := re.search(r"Command exited with code (\d{1,3})\)?\s*\Z", output[-100:]):
        return int(written[1])
    return at(message, "details", "exitCode")


def _codex_result(written: str) -> tuple[object, str]:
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


def _ran(call: str, command: str, status: object, output: str) -> Iterator[Turn]:
    if command and type(status) is int:
        yield Turn("command", "", command, key=call, status=status, output=output)


def _edits(call: str, paths: list[str]) -> Iterator[Turn]:
    return (Turn("edit", "", path.strip(), key=f"{call} {path}") for path in paths)
