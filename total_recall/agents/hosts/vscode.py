"""Copilot in VS Code: one JSON object for each chat, or a log of patches to that object."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from total_recall.agents.folders import editor_folders, files_in, folder_at, subfolders
from total_recall.agents.hosts import copilot
from total_recall.agents.instructions import Instructions
from total_recall.agents.parts import Server, Wiring
from total_recall.agents.transcript import Transcript
from total_recall.agents.turns import Turn, command_turns, edit_turns, records_at, text_at
from total_recall.core.text.values import at
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record, read_json

NAME = "vscode"
VARIABLES = ("COPILOT_HOME", "XDG_CONFIG_HOME")

_SNAPSHOT, _SET, _APPEND = range(3)
_ENDINGS = (".json", ".jsonl")
_WITHOUT_FOLDER = "emptyWindowChatSessions"

INSTRUCTIONS = Instructions(NAME, copilot.INSTRUCTIONS.project_files, agents_md="read")


def roots(workspace: Workspace) -> list[str]:
    users = (*editor_folders(workspace, "Code"), *editor_folders(workspace, "Code - Insiders"))
    stores = ("workspaceStorage", f"globalStorage/{_WITHOUT_FOLDER}")
    return [f"{user}/{store}" for user in users for store in stores]


def find(root: str) -> list[str]:
    if root.endswith(_WITHOUT_FOLDER):
        return files_in(root, _ENDINGS)
    folders = (f"{project}/chatSessions" for project in subfolders(root))
    return [path for folder in folders for path in files_in(folder, _ENDINGS)]


def recognises(transcript: Transcript) -> bool:
    if transcript.is_document:
        return '"responderUsername"' in transcript.head
    first = next(iter(transcript.sample), {})
    chat = first.get("v") if first.get("kind") == _SNAPSHOT else first
    return isinstance(at(chat, "requests"), list) and bool(at(chat, "sessionId"))


def read(transcript: Transcript) -> Iterator[Turn]:
    chat = _chat(transcript)
    session, cwd = text_at(chat, "sessionId") or transcript.name, _project_folder(transcript)
    for request in records_at(chat, "requests"):
        id, time = text_at(request, "requestId"), request.get("timestamp")
        turn = Turn("user").placed(session, id, time, cwd)
        if not request.get("isSystemInitiated"):
            yield turn._replace(text=text_at(request, "message", "text"))
        if "result" in request:  # until then the reply is still growing
            reply_id = text_at(request, "responseId")
            yield turn._replace(kind="assistant", text=_reply(request), message_id=reply_id)
            for done in chain(*map(_done, records_at(request, "response"))):
                yield done._replace(session=session, time=time, cwd=cwd)


def _done(part: Record) -> Iterator[Turn]:
    data = part.get("toolSpecificData")
    if part.get("kind") == "textEditGroup":
        yield from edit_turns("", [text_at(part, "uri", "path")])
    elif at(data, "kind") == "terminal":
        command = text_at(data, "commandLine", "original") or text_at(data, "command")
        status = at(data, "terminalCommandState", "exitCode")
        output = text_at(data, "terminalCommandOutput", "text")
        yield from command_turns(text_at(part, "toolCallId"), command, status, output)


def _chat(transcript: Transcript) -> Any:
    if transcript.is_document or transcript.path.endswith(".json"):
        return transcript.document()
    transcript.state.clear()  # a patch means nothing without those before it
    chat = None
    for patch in transcript.records():
        if patch.get("kind", _SNAPSHOT) == _SNAPSHOT:
            chat = patch.get("v", patch)
        elif patch["kind"] in (_SET, _APPEND):
            try:
                _apply(chat, patch)
            except (LookupError, TypeError, ValueError, AttributeError):
                transcript.skip_line("changes something that the chat does not have")
    return chat


def _apply(chat: Any, patch: Record) -> None:
    *way, last = patch["k"]
    for key in way:
        chat = chat[key]
    if patch["kind"] == _SET:
        chat[last] = patch.get("v")
    else:  # `i` first cuts the list to that length
        chat[last] = (chat.get(last) or [])[: patch.get("i")] + (patch.get("v") or [])


def _reply(request: Record) -> str:
    """Each round of tool calls has its words whole, where the shown reply has them in pieces."""
    rounds = records_at(request, "result", "metadata", "toolCallRounds")
    if said := [text for each in rounds if (text := text_at(each, "response").strip())]:
        return "\n\n".join(said)
    shown = (part for part in records_at(request, "response") if "kind" not in part)
    return "".join(text_at(part, "value") for part in shown)


def _project_folder(transcript: Transcript) -> str:
    described = read_json(Path(transcript.path).parent.parent / "workspace.json")
    for key in ("folder", "workspace"):
        if path := folder_at(text_at(described, key)):
            return str(Path(path) if key == "folder" else Path(path).parent)
    return ""


def wiring(workspace: Workspace) -> Wiring:
    folder = Path(editor_folders(workspace, "Code")[0])
    server = Server(NAME, folder / "mcp.json", ("servers",), fixed={"type": "stdio"})
    return Wiring([*copilot.shared_parts(workspace), server], [folder])
