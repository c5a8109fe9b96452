"""Who is calling, and what they may see and change."""

import os
from collections.abc import Iterable
from typing import NamedTuple

from total_recall.codebase.trees.walking import is_within, real_path
from total_recall.core.errors import BadUsage, Failure
from total_recall.core.text.spelling import suggestion
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.privacy import Projects
from total_recall.core.workspace.projects import GLOBAL, as_folder, checkout_of
from total_recall.store.capture.screening import GLOBAL_HOSTS
from total_recall.store.search.finder import Finder
from total_recall.store.vault.node import Node, Scope


class Caller(NamedTuple):
    workspace: Workspace
    # Where the agent works. Empty if its memory is global.
    folder: str
    # Recorded as the author of what it stores. It is no scope.
    agent: str = ""
    # One that has its models loaded, for the mode that the settings name.
    finder: Finder | None = None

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


def audience(scope: Scope) -> frozenset[str]:
    """As the index writes it. The project is no part of it: any agent may ask about any project."""
    parts = scope._replace(project="")._asdict()
    return frozenset(f"{part}={name}" for part, name in parts.items() if name)


class Visible:
    """The nodes that are for everyone, or for a scope that the caller names in full."""

    def __init__(self, nodes: Iterable[Node], scope: Scope) -> None:
        named = audience(scope)
        self.nodes = {node.id: node for node in nodes if audience(node.scope) <= named}

    def get(self, id: str, argument: str) -> Node:
        """A hidden node gets the same answer as one that does not exist."""
        node = self.nodes.get(id.lower().removesuffix(".md"))
        if node is None:
            hint = suggestion(id, self.nodes) or "; `recall` shows ids"
            raise BadUsage(f"{argument}: there is no node {id!r}{hint}")
        return node


def require_unprotected(node: Node, argument: str) -> None:
    if node.is_protected or "x_decision" in node.front_matter:
        raise Failure(
            f"{argument}: {node.id} is protected, and nothing was changed. "
            f"Only the user can change it, with `total-recall vault edit {node.id}`"
        )
