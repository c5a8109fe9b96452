"""Cursor: transcripts with no ids that a resume rewrites, and the editor's database."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from total_recall.agents.transcripts.folders import editor_folder, entries, files_below, subfolders
from total_recall.agents.transcripts.transcript import Transcript
from total_recall.agents.transcripts.turn import Turn, text_of
from total_recall.core.text.values import at
from total_recall.core.workspace.home import Workspace

NAME = "cursor"

_TRANSCRIPTS = "agent-transcripts"
_TOOL_OR_THOUGHT = r"(?m)^\[(?:Thinking|Tool call|Tool result)\].*(?:\n[ \t]+.*)*"


def roots(workspace: Workspace) -> list[str]:
    editor = editor_folder(workspace, "Cursor")
    folders = [os.path.expanduser("~/.cursor/projects"), f"{editor}/globalStorage"]
    return folders if workspace.settings.hosts.cursor else []


def find(root: str) -> list[str]:
    if os.path.exists(database := f"{root}/state.vscdb"):
        return [database]
    return [
        path
        for project in subfolders(root)
        for path in files_below(f"{project}/{_TRANSCRIPTS}", (".jsonl", ".txt"), ["subagents"])
    ]


def recognises(transcript: Transcript) -> bool:
    if transcript.database:
        return "cursorDiskKV" in transcript.database.tables
    return _is_text(transcript) or any(
        "role" in record and at(record, "message", "content") for record in transcript.sample
    )


def read(transcript: Transcript) -> Iterator[Turn]:
    from total_recall.agents.transcripts.cursor import editor, words

    path = Path(transcript.path)
    if transcript.database:
        yield from editor.read(transcript, transcript.database)
    elif path.parent.name != "subagents":
        slug = next((up.parent.name for up in path.parents if up.name == _TRANSCRIPTS), "")
        cwd = slug and (_folder_named("/", _slug(slug)) or "/" + _slug(slug).replace("-", "/"))
        for role, text in _messages(transcript):
            if turn := words.turn(role, text, transcript.name, cwd):
                yield turn


def _is_text(transcript: Transcript) -> bool:
    return transcript.head.partition("\n")[0].strip() in ("user:", "assistant:")


def _messages(transcript: Transcript) -> Iterator[tuple[object, str]]:
    if not _is_text(transcript) and not transcript.path.endswith(".txt"):
        for record in transcript.records():
            yield record.get("role"), text_of(at(record, "message", "content"))
        return
    _, *pieces = re.split(r"(?m)^(user|assistant):[ \t]*$", transcript.whole_text())
    for role, text in zip(pieces[::2], pieces[1::2], strict=True):
        yield role, re.sub(_TOOL_OR_THOUGHT, "", text) if role == "assistant" else text


def _slug(name: str) -> str:
    return re.sub("[^A-Za-z0-9]+", "-", name).strip("-")


def _folder_named(parent: str, slug: str) -> str:
    """A slug does not say which of its dashes were slashes, so look for the folder that fits."""
    try:
        named = [(_slug(entry.name), entry) for entry in entries(parent)]
    except OSError:
        return ""
    for name, entry in sorted(named, key=lambda pair: pair[1].name, reverse=True):
        if name and f"{slug}-".startswith(f"{name}-") and os.path.isdir(entry.path):
            rest = slug[len(name) + 1 :]
            if found := _folder_named(entry.path, rest) if rest else entry.path:
                return found
    return ""
