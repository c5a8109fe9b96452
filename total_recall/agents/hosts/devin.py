"""Devin Desktop, once Windsurf: its newer agent keeps its settings in another folder."""

from total_recall.agents.instructions import InstructionFile, Instructions
from total_recall.agents.parts import NO_HOOKS, Server, Wiring, skill_in
from total_recall.core.workspace.home import Workspace

NAME = "devin"

_FILES = (InstructionFile("AGENTS.md"),)
INSTRUCTIONS = Instructions(NAME, _FILES, _FILES, ("~/.config/devin",))


def wiring(workspace: Workspace) -> Wiring:
    folder = INSTRUCTIONS.home(workspace.variables)
    server = Server(NAME, folder / "mcp_config.json")
    return Wiring([server, skill_in(folder)], [folder], NAME, (NO_HOOKS,))
