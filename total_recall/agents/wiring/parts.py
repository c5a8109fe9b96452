"""The kinds of thing that we put into an agent's folder. Each works on its file's text."""

import json
import re
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Any, Protocol

from total_recall.agents.wiring.editor import Editor, Trace
from total_recall.agents.wiring.launcher import NAME, Launcher, launcher_in_server
from total_recall.agents.wiring.remote_mcp import Brain, brain_in_server
from total_recall.core.errors import Failure

_OUR_MARK = "Written by `total-recall connect`"


class Part(Protocol):
    @property
    def label(self) -> str: ...

    @property
    def path(self) -> Path: ...

    def added(self, text: str, trace: Trace, launcher: Launcher) -> str:
        """With the part in it and up to date."""

    def removed(self, text: str, trace: Trace) -> str: ...

    def launchers(self, text: str) -> set[Launcher]:
        """What the part starts, as it is written now."""


@dataclass(frozen=True)
class Server:
    """Our entry among a host's MCP servers. Keys that the user adds to it outlast a repair."""

    host: str
    path: Path
    table: tuple[str, ...] = ("mcpServers",)
    names_transport: bool = False
    label: str = "MCP server"
    # With one, the host calls that server and starts no program.
    brain: Brain | None = None

    def added(self, text: str, trace: Trace, launcher: Launcher) -> str:
        editor, keys = Editor(self.path, text, trace), (*self.table, NAME)
        servers = editor.read(self.table, dict)
        earlier = servers.get(NAME)
        is_local, is_remote = bool(self.launchers(text)), bool(self.address(text))
        if NAME in servers and not (is_local or is_remote):
            raise Failure(
                f"it has an MCP server {NAME} that `connect` did not write; "
                "remove or rename that one and run this command again"
            )
        program, *arguments = launcher.server(self.host)
        if is_local and not self.brain:
            editor.update((*keys, "command"), program)
            editor.update((*keys, "args"), arguments)
            return editor.document.text
        transport = {"type": "stdio"} if self.names_transport else {}
        wanted: dict[str, Any] = {**transport, "command": program, "args": arguments}
        if self.brain:
            wanted = self.brain.entry(self.host, servers[NAME] if is_remote else {})
        if wanted != earlier:
            editor = Editor(self.path, self.removed(text, trace), trace)
            editor.add(keys, wanted)
        return editor.document.text

    def removed(self, text: str, trace: Trace) -> str:
        editor = Editor(self.path, text, trace)
        if self.launchers(text) or self.address(text):
            editor.remove((*self.table, NAME))
        return editor.document.text

    def launchers(self, text: str) -> set[Launcher]:
        return set(filter(None, [launcher_in_server(self._entry(text), self.host)]))

    def address(self, text: str) -> str:
        """The server that the entry calls, as it is written now, if any."""
        return brain_in_server(self._entry(text), self.host)

    def _entry(self, text: str) -> object:
        return Editor(self.path, text, Trace()).document.get((*self.table, NAME))


@dataclass(frozen=True)
class OwnFile:
    """A whole file, made from one in config/connect/. Without our mark it is the user's."""

    label: str
    path: Path
    host: str = ""

    def added(self, text: str, trace: Trace, launcher: Launcher) -> str:
        if text.strip() and _OUR_MARK not in text:
            raise Failure("`connect` did not write it; move it away and run this command again")
        template = resources.files("total_recall.config") / "connect" / self.path.name
        return template.read_text("utf-8").replace(
            "__COMMAND__", json.dumps(launcher.hook(self.host))
        )

    def removed(self, text: str, trace: Trace) -> str:
        return "" if _OUR_MARK in text else text

    def launchers(self, text: str) -> set[Launcher]:
        try:
            program, *_, workspace = json.loads(re.findall(r"const COMMAND = (.*);", text)[0])
        except (IndexError, ValueError, TypeError):
            return set()
        return {Launcher(program, workspace)}
