"""Obsidian: no agent, but `connect` tells how to open the memory in it."""

from total_recall.agents.parts import Wiring
from total_recall.core.workspace.home import Workspace

NAME = "obsidian"


def wiring(workspace: Workspace) -> Wiring:
    note = (
        f"Obsidian needs no settings: choose “Open folder as vault” and {workspace.paths.memory}. "
        "`total-recall compile` draws derived/vault.canvas there."
    )
    return Wiring([], [], notes=(note,))
