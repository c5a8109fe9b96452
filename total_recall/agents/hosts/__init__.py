"""The agents, one module each, and the tables that are made of them.

A module has a `NAME`, and whichever of these apply: the functions of `Host`, `wiring`,
`INSTRUCTIONS`, `USAGE`, `REMOTE`, `RESUME` and `VARIABLES`. Its hook protocol is in
`agents/hooks.py`.
"""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from total_recall.agents.hosts import (
    aider,
    antigravity,
    chat,
    chatgpt,
    claude_ai,
    claude_code,
    codex,
    copilot,
    cursor,
    devin,
    gemini,
    obsidian,
    openclaw,
    opencode,
    pi,
    qwen,
    specstory,
    vscode,
    windsurf,
)
from total_recall.agents.instructions import Instructions
from total_recall.agents.parts import Remote, Wiring
from total_recall.agents.transcript import Transcript
from total_recall.agents.turns import Turn
from total_recall.agents.usage import Usage
from total_recall.core.errors import BadSetting, Failure
from total_recall.core.settings.schema import enabled_packages
from total_recall.core.workspace.home import Workspace


class Format(Protocol):
    """A kind of transcript."""

    NAME: str

    def recognises(self, transcript: Transcript) -> bool: ...

    def read(self, transcript: Transcript) -> Iterator[Turn]:
        """What was said since the last reading, without the host's noise."""


class Host(Format, Protocol):
    """A host's module. Paths are strings, because an idle run goes through thousands."""

    def roots(self, workspace: Workspace) -> list[str]:
        """The folders that hold its transcripts."""

    def find(self, root: str) -> list[str]:
        """The transcripts in one of its roots."""


# Chat JSONL comes early, since its extra keys could pass for those of another host.
HOSTS: tuple[Host, ...] = (
    chat,
    vscode,
    antigravity,
    codex,
    gemini,
    copilot,
    qwen,  # it would pass for Claude Code
    claude_code,
    pi,  # and this for OpenClaw
    openclaw,
    opencode,
    cursor,
    aider,
)
# These have no store: the user brings them.
EXPORTS: tuple[Format, ...] = (chatgpt, claude_ai, specstory)


def _having(attribute: str) -> dict[str, Any]:
    modules: list[Any] = [*HOSTS, devin, windsurf, obsidian]
    modules.sort(key=lambda module: module.NAME)
    return {each.NAME: getattr(each, attribute) for each in modules if hasattr(each, attribute)}


WIRINGS: dict[str, Callable[[Workspace], Wiring]] = _having("wiring")
USAGES: dict[str, Usage] = _having("USAGE")
REMOTES: dict[str, Remote] = _having("REMOTE")
# The command that resumes a session, with {} for its id.
RESUMES: dict[str, str] = _having("RESUME")
# Those that move its folders.
VARIABLES: dict[str, tuple[str, ...]] = _having("VARIABLES")
# By their names in `compile`.
AGENTS: dict[str, Instructions] = {each.name: each for each in _having("INSTRUCTIONS").values()}


class Store(NamedTuple):
    """Where a host keeps its transcripts. The folders need not exist."""

    host: Host
    roots: list[Path]

    @property
    def name(self) -> str:
        return self.host.NAME

    def files(self) -> list[str]:
        return [path for root in self.roots for path in self.host.find(str(root))]


def stores(workspace: Workspace, report: Callable[[str], None] | None = None) -> list[Store]:
    """One for each host that is switched on. `report` is told of each broken package."""
    switches = workspace.settings.hosts  # a host without one reads the folders that it is given
    built_in = (host for host in HOSTS if getattr(switches, host.NAME.replace("-", "_"), True))
    hosts = (*built_in, *packaged_hosts(workspace, report))
    found = (Store(host, [Path(root) for root in host.roots(workspace)]) for host in hosts)
    return [store for store in found if store.roots]


def packaged_hosts(
    workspace: Workspace, report: Callable[[str], None] | None = None
) -> Iterator[Host]:
    for name in enabled_packages(workspace.settings.hosts.packages):
        from total_recall.agents.hosts.packages import PackagedHost

        try:
            if any(name == host.NAME for host in HOSTS):
                raise BadSetting("a built-in host has this name; its package must use another")
            yield PackagedHost(workspace, name)
        except Failure as error:
            if report:
                report(f"hosts.packages.{name}: {error}")


def detect(transcript: Transcript) -> Format | None:
    return next((host for host in (*EXPORTS, *HOSTS) if host.recognises(transcript)), None)


def installed(workspace: Workspace) -> list[str]:
    signs = {host: wiring(workspace).signs for host, wiring in WIRINGS.items()}
    return [host for host, paths in signs.items() if any(path.exists() for path in paths)]
