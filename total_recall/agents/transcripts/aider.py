"""Aider: one Markdown file of all sessions, in the folder where it was started."""

import os
import re
from collections.abc import Iterator
from itertools import groupby

from total_recall.agents.transcripts.folders import subfolders
from total_recall.agents.transcripts.transcript import Transcript
from total_recall.agents.transcripts.turn import Kind, Turn
from total_recall.core.workspace.home import Workspace

NAME = "aider"

_FILE = ".aider.chat.history.md"
_OPENING = "# aider chat started at "
# Of its slash commands, only these pass words on to the model.
_SPOKEN = r"/(?:ask|code|architect|context)\s+"
_COMMAND = r"/[\w-]+(?:\s|$)|!|<blank>$"


def roots(workspace: Workspace) -> list[str]:
    return [str(workspace.paths.resolve(path)) for path in workspace.settings.hosts.aider_folders]


def find(root: str) -> list[str]:
    paths = (f"{folder}/{_FILE}" for folder in (root, *subfolders(root)))
    return list(filter(os.path.isfile, paths))


def recognises(transcript: Transcript) -> bool:
    return transcript.head.startswith(_OPENING)


def read(transcript: Transcript) -> Iterator[Turn]:
    folder, name = os.path.split(transcript.path)
    cwd = folder if name == _FILE else ""
    # A reply can be cut off inside a code fence, which must not swallow later sessions.
    _, *pieces = re.split(rf"(?m)^{_OPENING}(.*)", transcript.whole_text())
    for started, body in zip(map(str.strip, pieces[::2]), pieces[1::2], strict=True):
        for kind, lines in groupby(_lines(body), key=lambda line: line[0]):
            text = "\n".join(line for _, line in lines).strip()
            if kind == "user":
                text = re.sub(f"^{_SPOKEN}", "", text)
            if text and kind != "system" and not (kind == "user" and re.match(_COMMAND, text)):
                yield Turn(kind, started, text, started, shares_key=True, time=started, cwd=cwd)


def _lines(body: str) -> Iterator[tuple[Kind, str]]:
    # Aider ends a prompt's lines with two spaces, which tells them from a reply's headings,
    # unless an editor has trimmed them all.
    ending = "  " if re.search(r"(?m)^#### .*  $", body) else ""
    fence = ""
    for line in body.split("\n"):
        if fence:
            fence = "" if line.strip().startswith(fence) and not line.strip("` ") else fence
            yield "assistant", line
        elif line.startswith("#### ") and line.endswith(ending):
            yield "user", line.removeprefix("#### ").rstrip()
        elif line.startswith("> ") or line.rstrip() == ">":
            yield "system", line
        else:
            fence = opening[1] if (opening := re.match(r"\s*(`{3,})[^`]*$", line)) else ""
            yield "assistant", line
