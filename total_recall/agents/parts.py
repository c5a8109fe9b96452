"""What we put into an agent's settings: hooks, an MCP server and files of our own.

Each part works on the text of its file, and knows again the commands by which it starts us.
"""

import json
import os
import re
import shlex
import sys
import sysconfig
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol
from urllib.parse import urlsplit

from total_recall.agents.editor import Editor, Keys, Trace
from total_recall.agents.hooks import PROTOCOLS
from total_recall.core import limits
from total_recall.core.errors import BadUsage, Failure
from total_recall.core.text.redact import hide_everywhere
from total_recall.core.text.values import at
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.projects import common_git_folder
from total_recall.core.workspace.records import Record

PROGRAM = "total-recall"

VARIABLE = "TR_PAT"

_URL = r"(?i)https?://(?:[\w.-]+|\[[\da-f:]+\])(?::\d{1,5})?(?:/[\w.~%/-]*)?"

_OUR_MARK = "Written by `total-recall connect`"

NO_HOOKS = "It gets no hooks, so memory arrives only when the agent asks for it."


class Launcher(NamedTuple):
    """Codex ties its approval to a hook's exact words, so these forms must not change."""

    program: str
    workspace: str

    def hook(self, host: str) -> list[str]:
        return [self.program, "hook", host, "--workspace", self.workspace]

    def server(self, host: str) -> list[str]:
        return [self.program, "mcp", "--workspace", self.workspace, "--agent", host]

    def serves(self, workspace: str) -> bool:
        return os.path.realpath(self.workspace) == os.path.realpath(workspace)


def own_launcher(workspace: Workspace) -> Launcher:
    started = [sys.argv[0]] if os.path.basename(sys.argv[0]) == PROGRAM else []
    for program in (*started, os.path.join(sysconfig.get_path("scripts"), PROGRAM)):
        if is_runnable(program):
            return Launcher(os.path.realpath(program), str(workspace.root))
    raise Failure(f"agents need the program {PROGRAM}, which was not found; install it with pip")


def is_runnable(program: str) -> bool:
    return os.path.isfile(program) and os.access(program, os.X_OK)


def _launcher_in(words: list[Any], form: Callable[[Launcher], list[str]]) -> Launcher | None:
    """Only if they are the very words that it has in this form."""
    if "--workspace" not in words[:-1] or os.path.basename(str(words[0])) != PROGRAM:
        return None
    found = Launcher(str(words[0]), str(words[words.index("--workspace") + 1]))
    return found if form(found) == words else None


class Remote(NamedTuple):
    """How a host writes an MCP server that it reaches over HTTP."""

    # The keys that name the transport, or the like.
    fixed: dict[str, Any]
    # What the host replaces with its folder.
    project: str = ""
    url_key: str = "url"
    headers_key: str = "headers"
    variable: str = f"${{{VARIABLE}}}"
    # For a host that takes the variable's name in a setting of its own.
    variable_key: str = ""


class Brain(NamedTuple):
    url: str
    # Without one, the host reads the variable.
    token: str = ""

    def entry(self, host: str, form: Remote, earlier: dict[str, Any]) -> dict[str, Any]:
        """Keys and headers that the user added to the `earlier` entry stay."""
        project = f"&project={form.project}" if form.project else ""
        entry = earlier | form.fixed | {form.url_key: f"{self.url}/mcp?agent={host}{project}"}
        headers = entry.get(form.headers_key)
        headers = dict(headers) if isinstance(headers, dict) else {}
        headers["Authorization"] = f"Bearer {self.token or form.variable}"
        entry.pop(form.variable_key, None)
        if form.variable_key and not self.token:
            del headers["Authorization"]
            entry[form.variable_key] = VARIABLE
        entry[form.headers_key] = headers
        return {key: value for key, value in entry.items() if value != {}}

    def for_file(self, path: Path) -> "Brain":
        """People keep their settings in repositories, often behind a link."""
        is_versioned = common_git_folder(Path(os.path.realpath(path)).parent)
        return self._replace(token="") if is_versioned else self

    def notes(self, path: Path) -> list[str]:
        notes = [f"Its tools come from {self.url}, so `total-recall serve` must be running there."]
        if not self.for_file(path).token:
            cause = "That file is in a git repository, so it got no token. " if self.token else ""
            notes.append(f"{cause}Set {VARIABLE} to the token wherever you start the agent.")
        address = urlsplit(self.url)
        if address.scheme == "http" and address.hostname not in ("127.0.0.1", "localhost", "::1"):
            notes.append("With http, the token crosses the network unencrypted; prefer https.")
        return notes


def parse_brain(url: str, token: str) -> Brain:
    """No error repeats what was typed, which may hold a secret."""
    url, token = url.strip(), token.strip()
    hide_everywhere(token)
    if not re.fullmatch(_URL, url, re.ASCII):
        raise BadUsage("--brain takes an address like http://127.0.0.1:3000, with no ? or password")
    if not re.fullmatch(r"(trt_\w+)?", token, re.ASCII):
        raise BadUsage("--token takes what `total-recall token create` printed: trt_…")
    return Brain(url.rstrip("/").removesuffix("/mcp"), token)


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


class Server(NamedTuple):
    """Our entry among a host's MCP servers. Keys that the user adds to it outlast a repair."""

    host: str
    path: Path
    table: tuple[str, ...] = ("mcpServers",)
    # What the host needs in a new entry, beside the command.
    fixed: Mapping[str, object] = {}
    # Whether `command` holds the arguments too.
    has_one_list: bool = False
    label: str = "MCP server"
    remote: Remote | None = None
    # With one, the host calls that server and starts no program.
    brain: Brain | None = None

    def added(self, text: str, trace: Trace, launcher: Launcher) -> str:
        editor, keys = Editor(self.path, text, trace), (*self.table, PROGRAM)
        servers = editor.read(self.table, dict)
        is_local, is_remote = bool(self.launchers(text)), bool(self.address(text))
        if PROGRAM in servers and not (is_local or is_remote):
            raise Failure(
                f"it has an MCP server {PROGRAM} that `connect` did not write; "
                "remove or rename that one and run this command again"
            )
        program, *arguments = launcher.server(self.host)
        start: Record = {"command": program, "args": arguments}
        start = {"command": [program, *arguments]} if self.has_one_list else start
        if is_local and not self.brain:
            for key, value in start.items():
                editor.update((*keys, key), value)
            return editor.document.text
        wanted = {**self.fixed, **start}
        if self.brain and self.remote:
            wanted = self.brain.entry(self.host, self.remote, servers[PROGRAM] if is_remote else {})
        if wanted != servers.get(PROGRAM):
            editor = Editor(self.path, self.removed(text, trace), trace)
            editor.add(keys, wanted)
        return editor.document.text

    def removed(self, text: str, trace: Trace) -> str:
        editor = Editor(self.path, text, trace)
        if self.launchers(text) or self.address(text):
            editor.remove((*self.table, PROGRAM))
        return editor.document.text

    def launchers(self, text: str) -> set[Launcher]:
        entry = self._entry(text)
        command, arguments = at(entry, "command"), at(entry, "args")
        words = [command, *arguments] if isinstance(arguments, list) else command
        found = isinstance(words, list) and _launcher_in(words, lambda one: one.server(self.host))
        return {found} if found else set()

    def address(self, text: str) -> str:
        """The server that the entry calls, as it is written now, if any."""
        url = str(self.remote and at(self._entry(text), self.remote.url_key))
        found = re.fullmatch(rf"(.+)/mcp\?agent={self.host}(?:&.*)?", url)
        return found[1] if found else ""

    def _entry(self, text: str) -> object:
        return Editor(self.path, text, Trace()).document.get((*self.table, PROGRAM))


class OwnFile(NamedTuple):
    """A whole file, made from one in config/connect/. Without our mark it is the user's."""

    label: str
    path: Path
    host: str = ""
    # If it is not named as the file is.
    template: str = ""

    def added(self, text: str, trace: Trace, launcher: Launcher) -> str:
        if text.strip() and _OUR_MARK not in text:
            raise Failure("`connect` did not write it; move it away and run this command again")

        import importlib.resources  # slow to load, and every observer loads this module

        folder = importlib.resources.files("total_recall.config") / "connect"
        template = (folder / (self.template or self.path.name)).read_text("utf-8")
        send = (folder / "send.js").read_text("utf-8")
        command = json.dumps(launcher.hook(self.host))
        return template.replace("__SEND__\n", send).replace("__COMMAND__", command)

    def removed(self, text: str, trace: Trace) -> str:
        return "" if _OUR_MARK in text else text

    def launchers(self, text: str) -> set[Launcher]:
        try:
            program, *_, workspace = json.loads(re.findall(r"const COMMAND = (.*);", text)[0])
        except (IndexError, ValueError, TypeError):
            return set()
        return {Launcher(program, workspace)}


Approval = Literal["approved", "unapproved", "switched off", "changed"]


class Found(NamedTuple):
    """One of our hooks in a file."""

    event: str
    # The ways to its group and to itself. Where hooks are not in groups, both are the same.
    group_keys: Keys
    keys: Keys
    group: Record
    hook: Record
    launcher: Launcher

    @property
    def is_alone(self) -> bool:
        return self.group is self.hook or len(self.group["hooks"]) == 1


class CommandHooks(NamedTuple):
    """Our hook among a host's others, on each event that it needs."""

    host: str
    path: Path
    # The timeout of the events that do not get the usual one.
    seconds: Mapping[str, int] = {}
    units_per_second: int = 1
    # Whether hooks stand directly under an event, and not in groups.
    is_flat: bool = False
    names_type: bool = True
    table: str = "hooks"
    # The file, the setting and the value by which the host runs no hook at all.
    off: tuple[str, str, bool] | None = None
    approvals: Callable[["CommandHooks"], dict[str, Approval]] = lambda hooks: {}
    label: str = "hooks"

    @property
    def _has_version(self) -> bool:
        return self.is_flat and self.table == "hooks"

    def added(self, text: str, trace: Trace, launcher: Launcher) -> str:
        editor, command = Editor(self.path, text, trace), shlex.join(launcher.hook(self.host))
        if self._has_version and "version" not in editor.read((), dict):
            editor.add(("version",), 1)
            trace.defaults.append("version")
        ours, events = self.find(editor.document.text), PROTOCOLS[self.host].events
        kept = {found.event: found for found in reversed(ours) if found.event in events}
        for event, matcher in events.items():
            if found := kept.get(event):
                editor.update((*found.keys, "command"), command)
                if matcher and found.is_alone:
                    editor.update((*found.group_keys, "matcher"), matcher)
            else:
                position = len(editor.read((self.table, event), list))
                editor.add((self.table, event, position), self._entry(event, matcher, command))
        _remove(editor, [found for found in ours if found not in kept.values()])
        return editor.document.text

    def removed(self, text: str, trace: Trace) -> str:
        editor = Editor(self.path, text, trace)
        _remove(editor, self.find(text))
        if self._has_version and (trace.created_parts or "version" in trace.defaults):
            left = editor.read((), dict)
            if "version" in left and not left.get("hooks"):
                editor.remove(("version",))
        return editor.document.text

    def launchers(self, text: str) -> set[Launcher]:
        return {found.launcher for found in self.find(text)}

    def find(self, text: str) -> list[Found]:
        ours = []
        for event, groups in Editor(self.path, text, Trace()).read((self.table,), dict).items():
            for position, group in enumerate(groups if isinstance(groups, list) else ()):
                outer: Keys = (self.table, event, position)
                hooks = [group] if self.is_flat else at(group, "hooks")
                for inner, hook in enumerate(hooks if isinstance(hooks, list) else ()):
                    if launcher := self._launcher(at(hook, "command")):
                        keys = outer if self.is_flat else (*outer, "hooks", inner)
                        ours.append(Found(event, outer, keys, group, hook, launcher))
        return ours

    def _launcher(self, command: object) -> Launcher | None:
        try:
            words = shlex.split(command) if isinstance(command, str) else []
        except ValueError:
            return None
        return _launcher_in(words, lambda one: one.hook(self.host))

    def _entry(self, event: str, matcher: str, command: str) -> Record:
        seconds = self.seconds.get(event, limits.HOOK_TIMEOUT_SECONDS)
        hook = {"command": command, "timeout": seconds * self.units_per_second}
        hook = {"type": "command", **hook} if self.names_type else hook
        entry: Record = hook if self.is_flat else {"hooks": [hook]}
        return {"matcher": matcher, **entry} if matcher else entry


def _remove(editor: Editor, ours: list[Found]) -> None:
    for found in reversed(ours):  # so that the positions of the others stay true
        # A group may have held two of ours, and one without hooks is not valid.
        is_last = found.is_alone or len(editor.read((*found.group_keys, "hooks"), list)) == 1
        editor.remove(found.group_keys if is_last else found.keys)


class Wiring(NamedTuple):
    parts: list[Part]
    # If one of these exists, the agent is installed.
    signs: list[Path]
    # Whose global instruction file it reads, by its name in `compile`.
    rules: str = ""
    # What the user must still do, or should know.
    notes: tuple[str, ...] = ()
    # The hosts that are connected and disconnected with it.
    brings: tuple[str, ...] = ()


def skill_in(folder: Path) -> OwnFile:
    return OwnFile("skill", folder / "skills" / PROGRAM / "SKILL.md")
