"""The files that `compile` looks after: what the user connected, and all that ever got a block."""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from total_recall.agents.hosts import AGENTS
from total_recall.agents.instructions import InstructionFile, imports
from total_recall.core.errors import BadSetting, BadUsage, Failure
from total_recall.core.text.encoding import read_text
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.installed import usable_plugins
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.projects import GLOBAL, checkout_of

# What becomes of global nodes: all go in, those that are in the file stay, or none goes in.
Personal = Literal["add", "keep", "omit"]

_TEXT_ENDINGS = (".md", ".mdc", ".markdown", ".txt", "rules")


class Written(NamedTuple):
    # A digest of each node's line, by its id. Ids in the file would cost the agent tokens.
    lines: dict[str, str]
    # How many of the last parts of its path we created: 1 for the file, more with its folders.
    created_parts: int = 0
    # What we put before the block when we created it.
    preamble: str = ""


class State(NamedTuple):
    files: dict[Path, Written]
    # The agents that are connected in each project folder, or under "" globally.
    connected: dict[str, list[str]]


class Request(NamedTuple):
    """With neither a folder nor agents, it is for all that is connected."""

    folder: Path | None = None
    agents: tuple[str, ...] = ()
    # For the files of projects, and skills in repositories.
    personal: Personal = "keep"

    @property
    def is_for_all(self) -> bool:
        return not self.folder and not self.agents


def state_path(workspace: Workspace) -> Path:
    return workspace.paths.state / "compiled.json"


def read_state(workspace: Workspace) -> State:
    return _parse(workspace, read_text(state_path(workspace)))


def change_state(workspace: Workspace, plan: Plan, change: Callable[[State], None]) -> None:
    def edit(text: str) -> str:
        state = _parse(workspace, text)
        change(state)
        # Relative within the workspace, so that a copy of it leaves the original alone.
        base = workspace.paths.base.resolve()
        files = {
            str(path.relative_to(base) if path.is_relative_to(base) else path): written._asdict()
            for path, written in state.files.items()
        }
        return json.dumps({"files": files, "connected": state.connected}, indent=1) + "\n"

    plan.edit(state_path(workspace), edit)


def plan_connect(workspace: Workspace, request: Request) -> Plan:
    """Have every later run update the agents' global files, or the files of a project."""

    def connect(state: State) -> None:
        state.connected[place] = sorted({*state.connected.get(place, ()), *request.agents})

    plan, place = Plan(), str(request.folder or "")
    change_state(workspace, plan, connect)
    return plan


def plan_disconnect(workspace: Workspace, request: Request) -> Plan:
    """With no agent it is the whole folder, and with no folder either it is everything."""

    def disconnect(state: State) -> None:
        if request.is_for_all:
            state.connected.clear()
        others = [name for name in state.connected.pop(place, ()) if name not in request.agents]
        if request.agents and others:
            state.connected[place] = others

    plan, place = Plan(), str(request.folder or "")
    if read_state(workspace).connected:
        change_state(workspace, plan, disconnect)
    return plan


def _parse(workspace: Workspace, text: str) -> State:
    if not text.strip():
        return State({}, {})
    base = workspace.paths.base.resolve()
    try:
        saved = json.loads(text)
        files = {base / name: Written(**fields) for name, fields in saved["files"].items()}
        return State(files, dict(saved["connected"]))
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise Failure(
            f"{state_path(workspace)} is damaged ({error}); delete it, "
            "then compile and connect each agent and project again"
        ) from None


class Target(NamedTuple):
    # As the agent knows it, and with links followed.
    name: Path
    path: Path
    agent: str = ""
    project: str = GLOBAL
    personal: Personal = "add"
    is_skill: bool = False
    preamble: str = ""
    cap_bytes: int | None = None
    # Why it must not be written.
    refusal: str = ""
    # The project's folder, which decides the commands that the file lists.
    folder: Path | None = None
    # It imports another target, so a block of its own would say everything twice.
    imports_block: bool = False


def find_targets(workspace: Workspace, request: Request) -> list[Target]:
    """Names that lead to one file are one target."""
    found: Iterable[Target]
    if request.folder:
        found = _in_project(workspace, request.folder, request.agents, request.personal)
    elif request.agents:
        found = _global(workspace, request.agents)
    else:
        found = _connected(workspace, request.personal)
    targets: dict[Path, Target] = {}
    for target in found:
        key = target.name if target.refusal else target.path
        first = targets.setdefault(key, target)
        if target.agent in request.agents:
            targets[key] = first._replace(agent=target.agent)
    return list(targets.values())


def skill_folders(workspace: Workspace) -> list[Path]:
    written = workspace.settings.compile.skill_folders
    return [_real(workspace.paths.resolve(folder)) for folder in written]


def skill_files(folder: Path) -> Iterator[Path]:
    for pattern in ("SKILL.md", "*/SKILL.md", "[!.]*/*/SKILL.md"):
        yield from filter(os.path.isfile, sorted(folder.glob(pattern)))


def _connected(workspace: Workspace, personal: Personal) -> Iterator[Target]:
    settings, connected = workspace.settings.compile, read_state(workspace).connected
    own = workspace.paths.instructions
    yield Target(own, _real(own))
    yield from _global(workspace, [*_agents_in_settings(workspace), *connected.pop("", ())])
    projects = {Path(folder): agents for folder, agents in connected.items()}
    for written in settings.projects:
        projects.setdefault(_real(workspace.paths.resolve(written)), [])
    for folder, agents in projects.items():
        if _is_there(workspace, folder):
            yield from _in_project(workspace, folder, agents, personal)
    for folder in skill_folders(workspace):
        if _is_there(workspace, folder):
            yield from _skills(workspace, folder, personal)
    yield from _skills_of_plugins(workspace)


def _agents_in_settings(workspace: Workspace) -> list[str]:
    known = [name for name, agent in AGENTS.items() if agent.global_files]
    written = workspace.settings.compile.agents
    names = ["-".join(name.lower().replace("_", " ").split()) for name in written]
    if unknown := [name for name in names if name not in known]:
        raise BadSetting(
            f"{workspace.settings_file}: compile.agents has {unknown[0]!r}, but the agents with "
            f"a global file are {', '.join(known)}; for others use compile.projects"
        )
    return names


def _is_there(workspace: Workspace, folder: Path) -> bool:
    if not (is_there := os.path.isdir(folder)):
        workspace.warn(f"{folder} is to be compiled into, but there is no such folder")
    return is_there


def _global(workspace: Workspace, agents: Sequence[str]) -> Iterator[Target]:
    for name in agents:
        if not AGENTS[name].global_files:
            raise BadUsage(f"{name} has no global instruction file; add --project DIR")
        home = AGENTS[name].home(workspace.variables)
        files = AGENTS[name].as_set(workspace.variables).global_files
        yield from _files_of(name, home, files, is_wanted=True)
        if AGENTS[name].settings_folder:  # a file that it read under an earlier name stays current
            written = (path for path in read_state(workspace).files if path.parent == _real(home))
            yield from (Target(path, path, name) for path in written if path.is_file())


def _in_project(
    workspace: Workspace, folder: Path, wanted: Sequence[str], personal: Personal
) -> Iterator[Target]:
    project, top = workspace.project_of(folder), Path(checkout_of(folder) or folder)
    agents_md = folder / "AGENTS.md"
    for name, agent in AGENTS.items():
        if name in wanted and not agent.project_files:
            raise BadUsage(f"{name} reads no instruction file in a project; leave out --project")
        files = agent.as_set(workspace.variables, folder).project_files
        targets = list(_files_of(name, folder, files, is_wanted=name in wanted))
        if files != agent.project_files:  # a file that it read before stays current
            usual = _files_of(name, folder, agent.project_files, is_wanted=False)
            targets += [one for one in usual if one.path in read_state(workspace).files]
        for target in targets:
            if agent.agents_md == "imported" and os.path.isfile(agents_md):
                target = _beside_agents_md(target, agents_md, top)
            refusal = _refusal(target.path, top)
            yield target._replace(
                project=project, folder=folder, personal=personal, refusal=refusal
            )


def _beside_agents_md(claude_md: Target, agents_md: Path, top: Path) -> Target:
    """Claude Code stops reading AGENTS.md once there is a CLAUDE.md, so a new one imports it."""
    is_imported = not os.path.exists(claude_md.path) or imports(claude_md.name, agents_md)
    holds_block = _real(agents_md) != claude_md.path and not _refusal(_real(agents_md), top)
    return claude_md._replace(preamble="@AGENTS.md\n", imports_block=is_imported and holds_block)


def _files_of(
    agent: str, folder: Path, files: Sequence[InstructionFile], *, is_wanted: bool
) -> Iterator[Target]:
    existing = [file for file in files if os.path.isfile(folder / file.name)]
    for file in existing or (files[:1] if is_wanted else ()):
        name = folder / file.name
        yield Target(name, _real(name), agent, preamble=file.front_matter, cap_bytes=file.cap_bytes)


def _skills(workspace: Workspace, folder: Path, in_repository: Personal) -> Iterator[Target]:
    is_own = folder.is_relative_to(_real(workspace.paths.base))
    top = "" if is_own else checkout_of(folder)
    project = workspace.project_of(top)
    personal: Personal = in_repository if top else "add"
    for name in skill_files(folder):
        refusal = _refusal(_real(name), Path(top)) if top else ""
        yield Target(name, _real(name), "", project, personal, is_skill=True, refusal=refusal)


def _skills_of_plugins(workspace: Workspace) -> Iterator[Target]:
    """Installing a plugin is no consent to put personal nodes into a repository."""
    for plugin in usable_plugins(workspace):
        top = plugin.top(workspace)
        personal: Personal = "omit" if plugin.folder else "add"
        for name in filter(os.path.isfile, (top / skill for skill in plugin.skills)):
            path, refusal = _real(name), _refusal(_real(name), top)
            yield Target(name, path, "", plugin.project, personal, is_skill=True, refusal=refusal)


def _refusal(path: Path, top: Path) -> str:
    """Whoever wrote a repository chose where its links lead."""
    if not path.is_relative_to(top):
        return f"a link leads out of the project, to {path}; put a file in its place"
    if ".git" in path.relative_to(top).parts or not path.name.lower().endswith(_TEXT_ENDINGS):
        return f"a link leads to {path}, which is no instruction file; put a file in its place"
    return ""


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


class Outcome(NamedTuple):
    path: str
    # One of created, updated, cleared (of its block), deleted, unchanged, stale and failed.
    action: str
    nodes: Sequence[str] = ()
    left_out: Sequence[str] = ()
    # How many of the nodes are global, if the file is a project's.
    personal: int = 0
    agent: str = ""
    error: str = ""
    commands: Sequence[str] = ()
    # How many of those are the machine's, if the file is a project's.
    personal_commands: int = 0

    @property
    def is_change(self) -> bool:
        return self.action not in ("unchanged", "stale", "failed")


def stamp_path(workspace: Workspace) -> Path:
    return workspace.paths.derived / "last-compile.json"


def routes_path(workspace: Workspace) -> Path:
    return workspace.paths.derived / "skill-routes.jsonl"


def canvas_path(workspace: Workspace) -> Path:
    return workspace.paths.derived / "vault.canvas"
