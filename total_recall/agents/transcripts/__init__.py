"""Finds and reads the transcripts of agents, one module per host."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple, Protocol

from total_recall.agents.transcripts import (
    aider,
    antigravity,
    chat,
    claude_code,
    codex,
    cursor,
    gemini,
    openclaw,
    vscode,
)
from total_recall.agents.transcripts.transcript import Transcript
from total_recall.agents.transcripts.turn import Turn
from total_recall.core.errors import BadSetting, Failure
from total_recall.core.settings.schema import enabled_packages
from total_recall.core.workspace.home import Workspace


class Host(Protocol):
    """A host's module. Paths are strings, because an idle run goes through thousands."""

    NAME: str

    def roots(self, workspace: Workspace) -> list[str]:
        """The folders that hold its transcripts, or none if it is switched off."""

    def find(self, root: str) -> list[str]:
        """The transcripts in one of its roots."""

    def recognises(self, transcript: Transcript) -> bool: ...

    def read(self, transcript: Transcript) -> Iterator[Turn]:
        """What was said since the last reading, without the host's noise."""


# Chat JSONL comes early, since its extra keys could pass for those of another host.
HOSTS: tuple[Host, ...] = (
    chat,
    vscode,
    antigravity,
    codex,
    gemini,
    claude_code,
    openclaw,
    cursor,
    aider,
)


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
    hosts = (*HOSTS, *packaged_hosts(workspace, report))
    found = (Store(host, [Path(root) for root in host.roots(workspace)]) for host in hosts)
    return [store for store in found if store.roots]


def packaged_hosts(
    workspace: Workspace, report: Callable[[str], None] | None = None
) -> Iterator[Host]:
    for name in enabled_packages(workspace.settings.hosts.packages):
        from total_recall.agents.transcripts.packages import PackagedHost

        try:
            if any(name == host.NAME for host in HOSTS):
                raise BadSetting("a built-in host has this name; its package must use another")
            yield PackagedHost(workspace, name)
        except Failure as error:
            if report:
                report(f"hosts.packages.{name}: {error}")


def detect(transcript: Transcript) -> Host | None:
    return next((host for host in HOSTS if host.recognises(transcript)), None)
