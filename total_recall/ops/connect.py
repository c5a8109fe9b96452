"""`connect` and `disconnect`. The block in an agent's instruction file is `compile`'s to write."""

import os
from collections.abc import Iterator, Sequence

from total_recall.agents.changes import Changes, Outcome, report
from total_recall.agents.hosts import WIRINGS
from total_recall.agents.parts import Brain, Server, Wiring, own_launcher
from total_recall.context.instructions.stage import compile_rules, remove_rules
from total_recall.context.instructions.targets import Request
from total_recall.core.workspace.home import Report, Workspace

SHARED_WITH_ALL = (
    "What you say of how you work or live, your health too, is told to every connected agent, and "
    "so reaches its provider. Put what must not between <private> and </private>."
)

_ACTIONS = {"created": "add", "updated": "update", "cleared": "remove", "deleted": "remove"}


def write_block(workspace: Workspace, host: str, agent: str) -> Iterator[Outcome]:
    """From now on the scheduled `compile` keeps it current."""
    for outcome, has_content in _outcomes(
        host, compile_rules(workspace, _for(agent), connect=True)
    ):
        is_waiting = outcome.action == "unchanged" and not has_content
        yield outcome._replace(action="waiting") if is_waiting else outcome


def remove_block(workspace: Workspace, host: str, agent: str) -> Iterator[Outcome]:
    return (outcome for outcome, _ in _outcomes(host, remove_rules(workspace, _for(agent))))


def _for(agent: str) -> Request:
    return Request(agents=(agent,))


def _outcomes(host: str, compiled: Report) -> Iterator[tuple[Outcome, bool]]:
    for file in compiled.data["files"]:
        action = _ACTIONS.get(file["action"], file["action"])
        has_content = bool(file["nodes"] or file["commands"])
        yield Outcome(host, "rules", file["path"], action, file["error"]), has_content


def _with_brought(workspace: Workspace, hosts: Sequence[str]) -> list[str]:
    brought = (name for host in hosts for name in (host, *WIRINGS[host](workspace).brings))
    return list(dict.fromkeys(brought))


def connect(workspace: Workspace, hosts: Sequence[str]) -> Report:
    launcher = own_launcher(workspace)
    wirings = {host: WIRINGS[host](workspace) for host in _with_brought(workspace, hosts)}
    notes = {host: list(wiring.notes) for host, wiring in wirings.items()}
    with workspace.lock("connect"):
        changes = Changes(workspace)
        for host, wiring in wirings.items():
            for other in _other_workspaces(workspace, changes, wiring):
                notes[host].append(f"This workspace takes the place of {other}.")
            for part in wiring.parts:
                changes.add(host, part, launcher)
        changes.commit()
    for host, wiring in wirings.items():
        if wiring.rules:
            changes.outcomes += write_block(workspace, host, wiring.rules)
    if "aider" in hosts:  # it reads the workspace's own file
        compile_rules(workspace, Request())
    return report(changes.outcomes, notes, is_plan=workspace.dry_run)


def connect_remotely(workspace: Workspace, hosts: Sequence[str], brain: Brain) -> Report:
    """Only the MCP entry and the skill: hooks and rules come from this machine's workspace."""
    launcher, notes = own_launcher(workspace), {}
    with workspace.lock("connect"):
        changes = Changes(workspace)
        for host in dict.fromkeys(hosts):
            for part in WIRINGS[host](workspace).parts:
                if isinstance(part, Server):
                    notes[host], told = brain.notes(part.path), brain.for_file(part.path)
                    changes.add(host, part._replace(brain=told), launcher, secret=bool(told.token))
                elif part.label == "skill":
                    changes.add(host, part, launcher)
        changes.commit()
    return report(changes.outcomes, notes, is_plan=workspace.dry_run)


def disconnect(workspace: Workspace, hosts: Sequence[str]) -> Report:
    notes: dict[str, list[str]] = {}
    hosts = _with_brought(workspace, hosts)
    with workspace.lock("connect"):
        changes = Changes(workspace)
        before = dict(changes.connections)
        was_connected = [host for host in hosts if host in before]
        for host in hosts:
            notes[host] = _take_out(workspace, changes, host)
        # A host stays on record for as long as it has its block, so that a second try finds it.
        for host in _remove_blocks(workspace, changes, was_connected):
            changes.connections[host] = before[host]
        changes.commit()
    outcomes = [each for each in changes.outcomes if each.action != "unchanged"]
    for host in set(hosts) - {each.host for each in outcomes}:
        notes[host] = notes[host] or ["Nothing to remove."]
    return report(outcomes, notes, is_plan=workspace.dry_run)


def _take_out(workspace: Workspace, changes: Changes, host: str) -> list[str]:
    """Gives notes on what stays."""
    wiring = WIRINGS[host](workspace)
    if others := _other_workspaces(workspace, changes, wiring):
        changes.connections.pop(host, None)
        return [f"It is connected to {others[0]}; name that with --workspace."]
    others = [name for name in WIRINGS if name != host and changes.connections.get(name)]
    shared = {part.path for name in others for part in WIRINGS[name](workspace).parts}
    for part in reversed(wiring.parts):
        if part.path not in shared:
            changes.remove(host, part)
    failed = {each.path for each in changes.outcomes if each.error}
    files, here = changes.connections.get(host, {}), {part.path for part in wiring.parts}
    elsewhere = [path for path in files if path not in here and path.exists()]
    changes.connections[host] = {
        path: trace for path, trace in files.items() if path in elsewhere or str(path) in failed
    }
    return [
        f"It was also connected in {path.parent}; set the variable that moves its folder there, "
        "and disconnect again."
        for path in elsewhere[:1]
    ]


def _remove_blocks(workspace: Workspace, changes: Changes, hosts: Sequence[str]) -> set[str]:
    """Except one that another agent still reads, or that is another workspace's by now.

    Returns the hosts whose block could not be removed.
    """
    outcomes: list[Outcome] = []
    wirings = {host: wiring(workspace) for host, wiring in WIRINGS.items()}
    staying = (host for host in wirings if changes.connections.get(host) and host not in hosts)
    still_read = {wirings[host].rules for host in staying}
    for host in hosts:
        agent = wirings[host].rules
        is_ours = not _other_workspaces(workspace, changes, wirings[host])
        if agent and agent not in still_read and is_ours:
            outcomes += remove_block(workspace, host, agent)
    changes.outcomes += outcomes
    return {outcome.host for outcome in outcomes if outcome.error}


def _other_workspaces(workspace: Workspace, changes: Changes, wiring: Wiring) -> list[str]:
    """Those that the agent's settings name, if they still exist."""
    found = {each for part in wiring.parts for each in changes.launchers(part)}
    others = {each.workspace for each in found if not each.serves(str(workspace.root))}
    return sorted(filter(os.path.isdir, others))
