"""Whether the connected agents can still reach us."""

import os
from collections.abc import Iterable

from total_recall.agents.wiring.codex_trust import approvals
from total_recall.agents.wiring.command_hooks import CommandHooks
from total_recall.agents.wiring.editor import Editor, Trace
from total_recall.agents.wiring.hosts import WIRINGS, installed
from total_recall.agents.wiring.launcher import Launcher, is_runnable, own_launcher
from total_recall.agents.wiring.parts import Part, Server
from total_recall.agents.wiring.state import read_connections
from total_recall.core.errors import Failure, explain
from total_recall.core.text.encoding import read_text
from total_recall.core.text.values import at
from total_recall.core.workspace.home import Workspace
from total_recall.ops.doctor.finding import Findings, advice, fault, fault_from, ok

_APPROVE = "start Codex, type /hooks and approve them"
# The file, the setting and the value by which a host runs no hook at all.
_HOOKS_OFF = {
    "claude-code": ("settings.json", "disableAllHooks", True),
    "codex": ("config.toml", "features.hooks", False),
    "gemini": ("settings.json", "hooksConfig.enabled", False),
}


def agents(workspace: Workspace) -> Findings:
    connections = read_connections(workspace)
    for host in filter(connections.get, WIRINGS):
        parts = WIRINGS[host](workspace).parts
        if address := _brain(parts):
            yield ok(f"{host} takes its tools from {address}")
            # It need not have hooks too.
            hooks = [part for part in parts if part.label == "hooks" and _is_there(part)]
            yield from (finding for part in hooks for finding in _part(workspace, host, part))
        elif any(part.path in connections[host] for part in parts):
            found = [finding for part in parts for finding in _part(workspace, host, part)]
            yield from found or [ok(f"{host} is connected")]
        else:
            yield advice(
                f"{host} was connected in {next(iter(connections[host])).parent}, "
                "but this shell has its folder elsewhere",
                f"set the variable that moves it, or {_connect(host)}",
            )
    if others := [host for host in installed(workspace) if host not in connections]:
        yield advice(f"not connected: {', '.join(others)}", _connect(" ".join(others)))


def _brain(parts: Iterable[Part]) -> str:
    servers = (part for part in parts if isinstance(part, Server) and _is_there(part))
    return next((server.address(read_text(server.path)) for server in servers), "")


def _is_there(part: Part) -> bool:
    try:
        text = read_text(part.path)
        return part.removed(text, Trace()) != text
    except (Failure, OSError):
        return False


def _part(workspace: Workspace, host: str, part: Part) -> Findings:
    try:
        yield from _examine(workspace, host, part, read_text(part.path))
    except (Failure, OSError) as error:
        yield fault_from(f"{part.path}: {explain(error)}", "check what it is and who owns it")


def _examine(workspace: Workspace, host: str, part: Part, text: str) -> Findings:
    launchers = sorted(part.launchers(text))
    if moved := list(_moved(workspace, host, launchers)):
        yield from moved
    elif part.added(text, Trace(), next(iter(launchers), own_launcher(workspace))) != text:
        is_gone = part.removed(text, Trace()) == text
        state = "missing from" if is_gone else "incomplete or out of date in"
        level = advice if part.label == "skill" else fault
        yield level(f"{host}: {part.label} {state} {part.path}", _connect(host))
    elif isinstance(part, CommandHooks):
        yield from _switched_off(part) if host in _HOOKS_OFF else ()
        yield from _codex_approval(part) if host == "codex" else ()


def _switched_off(hooks: CommandHooks) -> Findings:
    name, setting, value = _HOOKS_OFF[hooks.host]
    path = hooks.path.with_name(name)
    if at(Editor(path, read_text(path), Trace()).read((), dict), *setting.split(".")) is value:
        yield fault(f"{hooks.host} has all hooks switched off", f"remove {setting} from {path}")


def _moved(workspace: Workspace, host: str, launchers: Iterable[Launcher]) -> Findings:
    for launcher in launchers:
        if not is_runnable(launcher.program):
            yield fault(f"{host} starts {launcher.program}, which has moved", _connect(host))
        elif not os.path.isdir(launcher.workspace):
            yield fault(f"{host} uses {launcher.workspace}, which has moved", _connect(host))
        elif not launcher.serves(str(workspace.root)):
            yield advice(f"{host} uses another workspace, {launcher.workspace}", _connect(host))
        elif launcher.program != own_launcher(workspace).program:
            yield advice(f"{host} starts another installation, {launcher.program}", _connect(host))


def _codex_approval(hooks: CommandHooks) -> Findings:
    events: dict[str, list[str]] = {}
    for event, approval in approvals(hooks).items():
        events.setdefault(approval, []).append(event)
    if names := events.get("unapproved"):
        yield fault(f"codex skips hooks that are not approved: {', '.join(names)}", _APPROVE)
    if names := events.get("switched off"):
        yield advice(f"codex has hooks switched off: {', '.join(names)}", "see /hooks in Codex")
    # Only advice, because a later Codex may compute its hashes in another way.
    if names := events.get("changed"):
        yield advice(f"codex approved other versions of hooks: {', '.join(names)}", _APPROVE)


def _connect(host: str) -> str:
    return f"run `total-recall connect {host}`"
