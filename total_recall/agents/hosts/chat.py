"""Chat JSONL, which any agent can write: a `role` and a `content` on each line."""

import os
from collections.abc import Iterable, Iterator

from total_recall.agents.folders import JSONL, files_below
from total_recall.agents.transcript import Transcript
from total_recall.agents.turns import Kind, Turn, is_silence, is_wake_up, text_at, text_of
from total_recall.core.text.display import digest
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Cursor, Record

NAME = "chat"

_KINDS: dict[str, Kind] = {
    "user": "user",
    "human": "user",
    "assistant": "assistant",
    "ai": "assistant",
    "model": "assistant",
    "system": "system",
    "developer": "system",
}
_TOOL_ROLES = ("tool", "function")


def roots(workspace: Workspace) -> list[str]:
    return [str(workspace.paths.resolve(path)) for path in workspace.settings.hosts.chat_folders]


def find(root: str) -> list[str]:
    return [root] if os.path.isfile(root) else files_below(root, JSONL)


def recognises(transcript: Transcript) -> bool:
    return any({"role", "content"} <= _fields(record).keys() for record in transcript.sample)


def read(transcript: Transcript) -> Iterator[Turn]:
    return turns(transcript, transcript.records())


def turns(transcript: Transcript, records: Iterable[Record]) -> Iterator[Turn]:
    earlier = dict(transcript.state)  # a rewrite empties it
    for record in map(_fields, records):
        role, content = text_at(record, "role").strip().lower(), record.get("content")
        if role in _TOOL_ROLES or (content is None and "tool_calls" in record):
            continue
        if role not in _KINDS:
            transcript.skip_line("needs the role user, assistant, system or tool")
        elif not isinstance(content, str | list) and not text_of(content):
            transcript.skip_line("needs a content that is text or a list of parts")
        elif not is_silence(text := text_of(content)):
            kind = "wake-up" if _KINDS[role] == "user" and is_wake_up(text) else _KINDS[role]
            yield _turn(kind, text, record, transcript, earlier)


def _fields(record: Record) -> Record:
    return {key.strip().lower(): value for key, value in record.items()}


def _turn(kind: Kind, text: str, record: Record, transcript: Transcript, earlier: Record) -> Turn:
    id, session = text_at(record, "id"), text_at(record, "session")
    time, cwd = record.get("timestamp"), text_at(record, "cwd")
    place = "" if id and session else time or session
    if not (session or time or kind == "system"):
        place = _file_identity(text, transcript.state, earlier)
    return Turn(
        kind,
        text,
        session=session or transcript.name,
        key=f"{session} {id} {place} {cwd}",
        shares_key=not id,
        message_id=id,
        time=time,
        cwd=os.path.expanduser(cwd) if cwd.startswith("~/") else cwd,
        name=text_at(record, "name").strip(),
    )


def _file_identity(text: str, state: Record, earlier: Record) -> str:
    """A file without sessions and times is known by its first message, since its name may change.

    One that now starts with a later message was pruned, and keeps the identity that it had.
    So does one with a refused line, which may have been its first.
    """
    words = digest(text, length=8)
    if "identity" not in state:
        was_refused = "identity" in earlier and not Cursor(*earlier.get("cursor", ())).check
        is_same = was_refused or words in earlier.get("heard", ())
        state["identity"] = earlier["identity"] if is_same else words
    state.setdefault("heard", []).append(words)
    return str(state["identity"])
