"""Aider: one Markdown file of all sessions, in the folder where it was started.

It has neither hooks nor MCP, so one line of its settings has it read the compiled rules.
"""

import json
import os
import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from total_recall.agents.editor import Trace
from total_recall.agents.folders import subfolders
from total_recall.agents.instructions import InstructionFile, Instructions
from total_recall.agents.parts import Launcher, Wiring
from total_recall.agents.transcript import Transcript
from total_recall.agents.turns import Kind, Turn
from total_recall.core.errors import Failure, unreadable
from total_recall.core.text.front_matter import BadYaml, load_yaml
from total_recall.core.workspace.home import Workspace

NAME = "aider"

_FILE = ".aider.chat.history.md"
_OPENING = "# aider chat started at "
# Of its slash commands, only these pass words on to the model.
_SPOKEN = r"/(?:ask|code|architect|context)\s+"
_COMMAND = r"/[\w-]+(?:\s|$)|!|<blank>$"
_DONE: dict[str, Kind] = {"Applied edit to": "edit", "Commit": "commit", "Running": "command"}

_MARK = "  # total-recall"
_OUR_LINE = rf"read: \[.*\]{_MARK}"

INSTRUCTIONS = Instructions(
    NAME,
    (InstructionFile("CONVENTIONS.md"),),
    advice="Aider reads it only when started with `--read CONVENTIONS.md`",
)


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
        turn = Turn("user", key=started, shares_key=True, session=started, time=started, cwd=cwd)
        yield from (turn._replace(kind=kind, text=text) for kind, text in _messages(body))


def _messages(body: str) -> Iterator[tuple[Kind, str]]:
    for kind, lines in groupby(_lines(body), key=lambda line: line[0]):
        text = "\n".join(line for _, line in lines).strip()
        if kind == "user":
            text = re.sub(f"^{_SPOKEN}", "", text)
        if kind == "system":
            notices = re.findall(rf"(?m)^> ({'|'.join(_DONE)}) (.*\S)", text)
            yield from ((_DONE[verb], rest) for verb, rest in notices)
        elif text and not (kind == "user" and re.match(_COMMAND, text)):
            yield kind, text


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


class ReadLine(NamedTuple):
    path: Path
    rules: Path
    label: str = "rules"

    def added(self, text: str, trace: Trace, launcher: Launcher) -> str:
        read = _settings(text).get("read")
        if str(self.rules) in (read if isinstance(read, list) else [read]):
            return text
        line = f"read: {json.dumps([str(self.rules)], ensure_ascii=False)}{_MARK}"
        rest = self.removed(text, trace)
        if "read" in _settings(rest):
            raise Failure(f"it has a `read` setting already; add {self.rules} to that")
        added = f"{rest}\n{line}" if rest[-1:] not in ("", "\n") else f"{rest}{line}\n"
        try:
            _settings(added)
        except Failure:
            raise Failure(f"no line can be appended to it; add `{line}` yourself") from None
        return added

    def removed(self, text: str, trace: Trace) -> str:
        read = _settings(text).get("read")
        if isinstance(read, list) and len(read) > 1:  # the user has added files of their own
            ours = re.escape(json.dumps(str(self.rules), ensure_ascii=False))
            return re.sub(rf"(?m)^(read: \[){ours}, *(.*){_MARK}$", r"\1\2", text)
        return re.sub(rf"(?m)^{_OUR_LINE}\n|\n{_OUR_LINE}\Z", "", text)

    def launchers(self, text: str) -> set[Launcher]:
        return set()


def _settings(text: str) -> dict[str, object]:
    try:
        settings = load_yaml(text, max_kilobytes=1000) or {}
    except BadYaml as error:
        raise unreadable("YAML", error.line) from None
    if not isinstance(settings, dict):
        raise unreadable("YAML", None)
    return settings


def wiring(workspace: Workspace) -> Wiring:
    settings = Path.home() / ".aider.conf.yml"
    notes = (
        "Aider has neither hooks nor MCP. It gets your rules, once you have some.",
        f"To remember its chats, list your projects in hosts.aider_folders of "
        f"{workspace.settings_file}.",
    )
    line = ReadLine(settings, workspace.paths.instructions)
    return Wiring([line], [settings, Path.home() / ".aider"], notes=notes)
