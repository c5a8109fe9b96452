"""Windsurf: its conversations cannot be read, so it gets only MCP and rules."""

from total_recall.agents.instructions import InstructionFile, Instructions
from total_recall.agents.parts import NO_HOOKS, Server, Wiring, skill_in
from total_recall.core.workspace.home import Workspace

NAME = "windsurf"

_ALWAYS_ON = "---\ntrigger: always_on\n---\n"
INSTRUCTIONS = Instructions(
    NAME,
    (
        InstructionFile(".windsurf/rules/total-recall.md", _ALWAYS_ON, 12_000),
        InstructionFile(".devin/rules/total-recall.md", _ALWAYS_ON, 12_000),
        InstructionFile(".windsurfrules", cap_bytes=12_000),
    ),
    (InstructionFile("global_rules.md", cap_bytes=6000),),
    ("~/.codeium/windsurf/memories",),
)


def wiring(workspace: Workspace) -> Wiring:
    folder = INSTRUCTIONS.home(workspace.variables).parent
    server = Server(NAME, folder / "mcp_config.json")
    note = "Its conversations cannot be read, so only what it captures through MCP is kept."
    return Wiring([server, skill_in(folder)], [folder], NAME, (NO_HOOKS, note), brings=("devin",))
