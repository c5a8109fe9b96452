"""Which agents are connected, with the trace of each file that we changed."""

import json
from dataclasses import asdict
from pathlib import Path

from total_recall.agents.wiring.editor import Trace
from total_recall.core.errors import Failure
from total_recall.core.text.encoding import read_text
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan

Connections = dict[str, dict[Path, Trace]]


def read_connections(workspace: Workspace) -> Connections:
    try:
        return {
            host: {Path(path): Trace(**fields) for path, fields in files.items()}
            for host, files in json.loads(read_text(_path(workspace)) or "{}").items()
        }
    except (ValueError, TypeError, AttributeError):
        raise Failure(
            f"{_path(workspace)} is damaged; delete it, then connect each agent again"
        ) from None


def save_connections(workspace: Workspace, plan: Plan, connections: Connections) -> None:
    def edit(_: str) -> str | None:
        saved = {
            host: {str(path): asdict(trace) for path, trace in files.items()}
            for host, files in connections.items()
            if files
        }
        return json.dumps(saved, indent=1) + "\n" if saved else None

    plan.edit(_path(workspace), edit)


def _path(workspace: Workspace) -> Path:
    return workspace.paths.state / "connections.json"
