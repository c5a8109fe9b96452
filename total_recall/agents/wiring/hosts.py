"""What each agent gets, and where."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from total_recall.agents.instruction_files import AGENTS
from total_recall.agents.transcripts import antigravity
from total_recall.agents.transcripts.folders import editor_folder, home_folder
from total_recall.agents.wiring.aider import ReadLine
from total_recall.agents.wiring.command_hooks import CommandHooks
from total_recall.agents.wiring.launcher import NAME
from total_recall.agents.wiring.openclaw import HookSwitch
from total_recall.agents.wiring.parts import OwnFile, Part, Server
from total_recall.core.workspace.home import Workspace


class Wiring(NamedTuple):
    parts: list[Part]
    # If one of these exists, the agent is installed.
    signs: list[Path]
    # Whose global instruction file it reads, by its name in `compile`.
    rules: str = ""
    # What the user must still do, or should know.
    notes: tuple[str, ...] = ()


def _claude_code(workspace: Workspace) -> Wiring:
    folder = AGENTS["claude-code"].home(workspace.variables)
    servers = Path(home_folder(workspace, "CLAUDE_CONFIG_DIR", "~"), ".claude.json")
    hooks = CommandHooks("claude-code", folder / "settings.json")
    server = Server("claude-code", servers, names_transport=True)
    return Wiring([hooks, server, _skill(folder)], [folder], "claude-code")


def _codex(workspace: Workspace) -> Wiring:
    folder = AGENTS["codex"].home(workspace.variables)
    hooks = CommandHooks("codex", folder / "hooks.json")
    server = Server("codex", folder / "config.toml", ("mcp_servers",))
    note = (
        "Codex silently skips new or changed hooks until you start it and approve them in /hooks."
    )
    return Wiring([hooks, server, _skill(folder)], [folder], "codex", (note,))


def _gemini(workspace: Workspace) -> Wiring:
    folder = AGENTS["gemini"].home(workspace.variables)
    settings = folder / "settings.json"
    parts: list[Part] = [CommandHooks("gemini", settings), Server("gemini", settings)]
    # Antigravity keeps its files in the same folder.
    return Wiring([*parts, _skill(folder)], [settings, folder / "tmp"], "gemini")


def _openclaw(workspace: Workspace) -> Wiring:
    folder = Path(home_folder(workspace, "OPENCLAW_STATE_DIR", "~/.openclaw"))
    settings = Path(home_folder(workspace, "OPENCLAW_CONFIG_PATH", f"{folder}/openclaw.json"))
    parts: list[Part] = [
        OwnFile("hooks", folder / "hooks" / NAME / "handler.js", "openclaw"),
        OwnFile("hooks", folder / "hooks" / NAME / "HOOK.md"),
        HookSwitch(settings),
        Server("openclaw", settings, ("mcp", "servers")),
        _skill(folder),
    ]
    return Wiring(parts, [folder], "openclaw", ("Restart the Gateway, which loads the hook.",))


def _cursor(workspace: Workspace) -> Wiring:
    folder = Path.home() / ".cursor"
    hooks = CommandHooks("cursor", folder / "hooks.json")
    return Wiring([hooks, Server("cursor", folder / "mcp.json"), _skill(folder)], [folder])


def _vscode(workspace: Workspace) -> Wiring:
    folder = Path(editor_folder(workspace, "Code"))
    server = Server("vscode", folder / "mcp.json", ("servers",), names_transport=True)
    skill = _skill(Path(home_folder(workspace, "COPILOT_HOME", "~/.copilot")))
    rules = (
        "For rules, run `total-recall compile --project DIR --agent copilot --connect`; "
        "--personal adds your global ones to that file."
    )
    return Wiring([server, skill], [folder], notes=(_NO_HOOKS, rules))


def _windsurf(workspace: Workspace) -> Wiring:
    folder = AGENTS["windsurf"].home(workspace.variables).parent
    server = Server("windsurf", folder / "mcp_config.json")
    note = "Its conversations cannot be read, so only what it captures through MCP is kept."
    return Wiring([server, _skill(folder)], [folder], "windsurf", (_NO_HOOKS, note))


def _antigravity(workspace: Workspace) -> Wiring:
    server = Server("antigravity", Path.home() / ".gemini/config/mcp_config.json")
    return Wiring([server], list(map(Path, antigravity.folders())), "gemini", (_NO_HOOKS,))


def _aider(workspace: Workspace) -> Wiring:
    settings = Path.home() / ".aider.conf.yml"
    notes = (
        "Aider has neither hooks nor MCP. It gets your rules, once you have some.",
        f"To remember its chats, list your projects in hosts.aider_folders of "
        f"{workspace.settings_file}.",
    )
    line = ReadLine(settings, workspace.paths.instructions)
    return Wiring([line], [settings, Path.home() / ".aider"], notes=notes)


def _obsidian(workspace: Workspace) -> Wiring:
    note = (
        f"Obsidian needs no settings: choose “Open folder as vault” and {workspace.paths.memory}. "
        "`total-recall compile` draws derived/vault.canvas there."
    )
    return Wiring([], [], notes=(note,))


def _skill(folder: Path) -> OwnFile:
    return OwnFile("skill", folder / "skills" / NAME / "SKILL.md")


_NO_HOOKS = "It gets no hooks, so memory arrives only when the agent asks for it."

WIRINGS: dict[str, Callable[[Workspace], Wiring]] = {
    "openclaw": _openclaw,
    "claude-code": _claude_code,
    "codex": _codex,
    "gemini": _gemini,
    "cursor": _cursor,
    "vscode": _vscode,
    "windsurf": _windsurf,
    "aider": _aider,
    "antigravity": _antigravity,
    "obsidian": _obsidian,
}


def installed(workspace: Workspace) -> list[str]:
    signs = {host: wiring(workspace).signs for host, wiring in WIRINGS.items()}
    return [host for host, paths in signs.items() if any(path.exists() for path in paths)]
