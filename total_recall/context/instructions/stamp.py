"""Tells, without reading a node, that a run would change nothing."""

from collections.abc import Sequence
from pathlib import Path

from total_recall.context.instructions.state import state_path
from total_recall.context.instructions.targets import Target
from total_recall.core.text.digest import digest
from total_recall.core.version import __version__
from total_recall.core.workspace.files import versions
from total_recall.core.workspace.home import Workspace
from total_recall.store.commands.scopes import watched_files
from total_recall.store.vault.files import fingerprint


def stamp_path(workspace: Workspace) -> Path:
    return workspace.paths.derived / "last-compile.json"


def routes_path(workspace: Workspace) -> Path:
    return workspace.paths.derived / "skill-routes.jsonl"


def canvas_path(workspace: Workspace) -> Path:
    return workspace.paths.derived / "vault.canvas"


def sources_of(workspace: Workspace, targets: Sequence[Target]) -> str:
    """Changes with any node or command. Take it before reading them, so that no edit is missed."""
    files = watched_files(workspace, dict.fromkeys(target.folder for target in targets))
    return fingerprint(workspace.paths.vault) + ascii(versions(files))


def stamp_of(workspace: Workspace, sources: str, targets: Sequence[Target]) -> str:
    """Changes with anything that a run reads or writes."""
    own = (state_path(workspace), routes_path(workspace), canvas_path(workspace))
    changes = versions([*own, *(target.path for target in targets)])
    return digest(__version__, sources, ascii([targets, changes]), length=32)
