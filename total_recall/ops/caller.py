"""The agent that is calling, and what it may see and change. The user may do anything."""

import copy
import os
import threading
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from total_recall.agents.hooks import GLOBAL_HOSTS
from total_recall.codebase.walking import is_within, real_path
from total_recall.core.clock import now
from total_recall.core.errors import BadUsage, Failure
from total_recall.core.text.display import as_outside, one_line
from total_recall.core.workspace.files import versions
from total_recall.core.workspace.home import Workspace, open_workspace
from total_recall.core.workspace.privacy import Projects
from total_recall.core.workspace.projects import GLOBAL, as_folder, checkout_of
from total_recall.ops.recall import Recaller
from total_recall.store.vault.node import Node, Scope
from total_recall.store.vault.store import find_node

# An agent's word that it checked something. `Node.verified` is the user's alone.
CLAIM = "x_claimed_verified"

_USUAL_SOURCES = ("config/aie.yaml", ".env", "memory/state/format")


class KeptLoaded:
    """A server's settings, index and search models. They stay until the settings change."""

    def __init__(self, root: Path, name: str, *, dry_run: bool = False) -> None:
        self._open = partial(open_workspace, root, name=name, dry_run=dry_run)
        self._loading = threading.Lock()
        # If the settings put them elsewhere, the first request loads again.
        self._load(versions(root / name for name in _USUAL_SOURCES))

    def open(self) -> Workspace:
        """A workspace for one request, with the settings as they are now."""
        with self._loading:
            last = self.latest
            sources = versions((last.settings_file, last.paths.dotenv, last.paths.format))
            # A path in the settings may hold today's date.
            if sources != self._sources or last.today() != self._day:
                self._load(sources)
            workspace = copy.copy(self.latest)
        workspace.committed, workspace.warnings, workspace.unapplied = set(), [], []
        return workspace

    def _load(self, sources: dict[str, str]) -> None:
        """`sources` are the files' versions from before, so that a change meanwhile is seen."""
        began = now()
        self.latest = self._open()  # the last settings that could be read
        self.recaller = Recaller(self.latest, is_server=not self.latest.dry_run)
        self._sources, self._day = sources, began.astimezone(self.latest.zone).date()


class Caller(NamedTuple):
    workspace: Workspace
    # Where the agent works. Empty if its memory is global.
    folder: str
    # Recorded as the author of what it stores. It is no scope.
    agent: str = ""
    # A server's, which has its models loaded.
    recaller: Recaller | None = None

    @property
    def project(self) -> str:
        if self.folder and not os.path.isdir(self.folder):
            raise BadUsage(
                f"the project {self.folder} is no folder; correct the server's --project"
            )
        return self.workspace.project_of(self.folder)

    def project_for(self, session_key: str) -> str:
        return GLOBAL if session_key == "global" else self.project

    def path_within(self, *parts: str) -> str:
        """An agent reaches only the files of its own checkout, or else of its folder."""
        if not self.folder:
            raise BadUsage("this agent has no project, so only the user can name a path")
        if any("\0" in part for part in parts):
            raise BadUsage("path holds a NUL character")
        top = checkout_of(real_path(self.folder)) or real_path(self.folder)
        path = real_path(os.path.join(self.folder, *parts))
        if not is_within(path, top):
            raise BadUsage(f"path: {os.path.join(*parts)} is outside the project, {top}")
        return path

    def require_storing(self) -> None:
        if Projects(self.workspace).of(self.folder) is None:
            raise Failure(
                "nothing was stored: the user listed this project in privacy.exclude_projects"
            )


def folder_of(agent: str, typed: str | None) -> str:
    """The folder that was named, else the one that the agent started us in."""
    if typed is None and agent in GLOBAL_HOSTS:
        return GLOBAL
    return as_folder(typed or ".")


class Visible:
    """The nodes that are for everyone, or for a scope that the caller names in full."""

    def __init__(self, nodes: Iterable[Node], scope: Scope) -> None:
        named = scope.audience
        self.nodes = {node.id: node for node in nodes if node.scope.audience <= named}

    def get(self, id: str) -> Node:
        """A hidden node gets the same answer as one that does not exist."""
        return find_node(self.nodes.values(), id, "`recall`")


class NotAllowed(Failure):
    """Only the user may do this."""

    def __init__(self, node: Node, standing: str = "the user's") -> None:
        super().__init__(
            f"{node.id} is {standing}, and nothing was changed. "
            f"Only the user can change it, with `total-recall vault edit {node.id}`"
        )


def require_changeable(node: Node) -> None:
    """Refuse a node that an agent may not even propose to replace."""
    if node.is_protected:
        raise NotAllowed(node, "protected")
    if node.is_record:
        raise NotAllowed(node, "a protected record of what happened")


def is_claimed(node: Node) -> bool:
    return str(node.front_matter.get(CLAIM)).lower() == "true"


def trust_state(node: Node) -> str:
    if not node.is_active:
        return {"superseded": "stale", "deprecated": "rejected"}.get(node.status, "not in force")
    if node.is_approved:
        return "verified by the user"
    return "candidate, verified says an agent" if is_claimed(node) else "candidate"


def as_said(node: Node, text: str) -> str:
    """Outside text is shown as a quotation."""
    is_outside = node.origin == "external" and not node.is_approved
    return as_outside(one_line(text)) if is_outside else text
