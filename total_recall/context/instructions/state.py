"""What the user connected, and every file that ever got a block."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from total_recall.core.errors import Failure
from total_recall.core.text.encoding import read_text
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan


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


def state_path(workspace: Workspace) -> Path:
    return workspace.paths.state / "compiled.json"


def read_state(workspace: Workspace) -> State:
    return _parse(workspace, read_text(state_path(workspace)))


def note_written(workspace: Workspace, plan: Plan, path: Path, written: Written) -> None:
    _change(workspace, plan, lambda state: state.files.update({path: written}))


def plan_connect(
    workspace: Workspace, plan: Plan, folder: Path | None, agents: tuple[str, ...]
) -> None:
    """Have every later run update the agents' global files, or the files of a project."""

    def connect(state: State) -> None:
        place = str(folder or "")
        state.connected[place] = sorted({*state.connected.get(place, ()), *agents})

    _change(workspace, plan, connect)


def plan_disconnect(
    workspace: Workspace, plan: Plan, folder: Path | None, agents: tuple[str, ...]
) -> None:
    """With no agent it is the whole folder, and with no folder either it is everything."""

    def disconnect(state: State) -> None:
        if not folder and not agents:
            state.connected.clear()
        place = str(folder or "")
        others = [name for name in state.connected.pop(place, ()) if name not in agents]
        if agents and others:
            state.connected[place] = others

    if read_state(workspace).connected:
        _change(workspace, plan, disconnect)


def _change(workspace: Workspace, plan: Plan, change: Callable[[State], None]) -> None:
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
