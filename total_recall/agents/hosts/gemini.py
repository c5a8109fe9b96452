"""Gemini CLI: a log of operations on a list of messages, or in older versions one JSON object."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path

from total_recall.agents.folders import files_below, files_in, subfolders
from total_recall.agents.instructions import InstructionFile, Instructions
from total_recall.agents.parts import CommandHooks, Remote, Server, Wiring, skill_in
from total_recall.agents.transcript import Transcript
from total_recall.agents.turns import (
    Kind,
    Tools,
    Turn,
    is_unique,
    note_time,
    records_at,
    text_at,
    text_of,
    without_tags,
)
from total_recall.agents.usage import Request, Tokens, Usage, keep_in, note_prompt, tokens_at
from total_recall.core.clock import parse_time
from total_recall.core.text.display import digest
from total_recall.core.text.encoding import read_text
from total_recall.core.text.values import at
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record, read_json

NAME = "gemini"
RESUME = "gemini --resume {}"
VARIABLES = ("GEMINI_CLI_HOME",)

_KINDS: dict[str, Kind] = {"user": "user", "gemini": "assistant", "model": "assistant"}
_TOOLS = Tools(
    ("run_shell_command",), ("replace", "write_file"), ("write_todos",), todo="description"
)
_INJECTED_TAGS = ("hook_context", "session_context", "state_snapshot")
# A slash command, but not a sentence that starts with a path.
_NOT_TYPED = r"/[\w:-]+(?:\s|$)|\?|System: Please continue\."
_ATTACHED_FILES = "--- Content from referenced files ---"
_NAMED_FOLDER = r"(?:Workspace Directories:\**\s+- |working in the directory: )(.+)"

_FILES = (InstructionFile("GEMINI.md"),)
INSTRUCTIONS = Instructions(
    NAME,
    _FILES,
    _FILES,
    ("$GEMINI_CLI_HOME/.gemini", "~/.gemini"),
    walks_up=True,
    settings_folder=".gemini",
)
REMOTE = Remote({}, "${PWD}", url_key="httpUrl")


def roots(workspace: Workspace) -> list[str]:
    return [f"{INSTRUCTIONS.home(workspace.variables)}/tmp"]


def find(root: str, listing: Callable[[str, tuple[str, ...]], list[str]] = files_in) -> list[str]:
    """Deeper folders hold only subagents."""
    folders = (f"{project}/chats" for project in subfolders(root))
    return [path for folder in folders for path in listing(folder, (".jsonl", ".json"))]


def recognises(transcript: Transcript) -> bool:
    head = transcript.head
    if transcript.is_document:
        return '"sessionId"' in head and ('"projectHash"' in head or '"messages"' in head)
    return any(
        "projectHash" in record
        or "$set" in record
        or record.get("type") == "gemini"
        or {"sessionId", "startTime"} <= record.keys()
        for record in transcript.sample
    )


def read(transcript: Transcript) -> Iterator[Turn]:
    """Removals are ignored: a resume removes prompts that were really typed."""
    state = transcript.state
    for record in _records(transcript):
        if "sessionId" in record and "session" not in state:
            state["session"] = text_at(record, "sessionId")
            state["subagent"] = record.get("kind") == "subagent"
        if state.get("subagent"):
            continue
        session, times = state.get("session") or transcript.name, state.setdefault("prompts", {})
        if start := times.get(digest(text_at(record, "$rewindTo"), length=8)):
            yield Turn("rewind", str(start), session=session, time=state.get("latest", 0) + 1)
        for message in _listed_messages(record) or [record]:
            id, time = text_at(message, "id"), message.get("timestamp")
            if moment := parse_time(time):
                state["latest"] = int(moment.timestamp())
                if message.get("type") == "user":
                    note_time(times, id, moment)
            if turn := _said(message, state):
                yield turn.placed(session, id, time, state["cwd"])
            for turn in chain(*map(_done, records_at(message, "toolCalls"))):
                yield turn._replace(session=session, time=time, cwd=state["cwd"])


def _records(transcript: Transcript) -> Iterator[Record]:
    """From the first one on, the transcript's state holds the session's folder as `cwd`."""
    for record in [transcript.document()] if transcript.is_document else transcript.records():
        if "cwd" not in transcript.state:
            transcript.state["cwd"] = _project_folder(transcript, text_at(record, "projectHash"))
        yield record


def _listed_messages(record: Record) -> list[Record]:
    return records_at(record, "messages") + records_at(record, "$set", "messages")


def _said(message: Record, state: Record) -> Turn | None:
    kind = _KINDS.get(text_at(message, "type"))
    if kind is None:
        return None
    text = text_of(message.get("displayContent") or message.get("content") or message.get("parts"))
    if kind == "user":
        text = _typed(text, state)
    # A command that expands to a prompt has both. Any other only works the program.
    is_expanded = message.get("displayContent") and message.get("content")
    if not text or (kind == "user" and not is_expanded and re.match(_NOT_TYPED, text)):
        return None
    return Turn(kind, text)


def _done(call: Record) -> Iterator[Turn]:
    """A call is written again as it goes on. Only a failure has a line with its status."""
    if call.get("status") != "success":
        return
    parts = records_at(call, "result") if call.get("name") in _TOOLS.shells else []
    output = "\n".join(text_at(part, "functionResponse", "response", "output") for part in parts)
    status = int(["0", *re.findall(r"(?m)^Exit Code: (\d{1,3})$", output)][-1])
    yield from _TOOLS.turns(text_at(call, "id"), call.get("name"), call.get("args"), status, output)


def _typed(prompt: str, state: Record) -> str:
    """Without what the host adds, which may name the session's folder."""
    if not state["cwd"] and prompt.startswith("<session_context>"):
        state["cwd"] = next(iter(re.findall(_NAMED_FOLDER, prompt)), "").strip()
    return without_tags(prompt, _INJECTED_TAGS).partition(_ATTACHED_FILES)[0]


def _project_folder(transcript: Transcript, project_hash: str) -> str:
    """The file lies in `tmp/<project>/chats`. Older versions name the project only by a hash."""
    project = Path(transcript.path).parent.parent
    if project.name == "chats" and project.parent.name != "tmp":  # a subagent's lies one deeper
        project = project.parent
    if marked := read_text(project / ".project_root").strip():
        return marked
    listed = at(read_json(project.parent.parent / "projects.json"), "projects")
    names = listed if isinstance(listed, dict) else {}
    workspace = transcript.workspace
    excluded = map(workspace.paths.resolve, workspace.settings.privacy.exclude_projects)
    for folder in (*names, *map(str, excluded)):
        is_named = names.get(folder) == project.name
        if is_named or digest(folder, length=64) in (project_hash, project.name):
            return str(folder)
    return ""


def _requests(record: Record, state: Record) -> Iterator[Request]:
    """A message is written again whenever it changes. One that was rewound was still paid for."""
    keep_in(state, session=text_at(record, "sessionId"))
    if record.get("type") == "user":
        note_prompt(state, _typed(text_of(record.get("content")), state))
    if record.get("type") != "gemini":
        return
    time, counts = record.get("timestamp"), record.get("tokens")
    cached = tokens_at(counts, "cached")
    tokens = Tokens(
        input=max(0, tokens_at(counts, "input") - cached) + tokens_at(counts, "tool"),
        cache_read=cached,
        output=tokens_at(counts, "output") + tokens_at(counts, "thoughts"),
    )
    id = text_at(record, "id") or str(time)
    key = id if is_unique(id) else f"{state.get('session')} {id}"
    yield Request(key, time, text_at(record, "model"), tokens)


def wiring(workspace: Workspace) -> Wiring:
    folder = INSTRUCTIONS.home(workspace.variables)
    settings = folder / "settings.json"
    off = ("settings.json", "hooksConfig.enabled", False)
    hooks = CommandHooks(NAME, settings, units_per_second=1000, off=off)
    server = Server(NAME, settings, remote=REMOTE)
    # Antigravity keeps its files in the same folder.
    return Wiring([hooks, server, skill_in(folder)], [settings, folder / "tmp"], NAME)


def _with_messages(transcript: Transcript) -> Iterator[tuple[Record, Record]]:
    for record in _records(transcript):
        yield from ((transcript.state, one) for one in (record, *_listed_messages(record)))


USAGE = Usage(partial(find, listing=files_below), _requests, _with_messages)
