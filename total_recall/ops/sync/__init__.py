"""Merges other machines' and teammates' records, and applies their erasures."""

from pathlib import Path

from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.projects import name_of
from total_recall.core.workspace.records import Record, read_json
from total_recall.store.team_files import KNOWN_TEAM_FILES, top_of


def note_as_read(workspace: Workspace, plan: Plan, path: Path, version: str, synced: bool) -> None:
    """Hold the "vault" lock. `forget` looks for its text in every file that is noted here."""
    known = known_team_files(workspace)
    state = {"version": version, "synced": synced or known.get(str(path), {}).get("synced", False)}
    state["project"] = name_of(top_of(str(path)))
    plan.write_json(_list_file(workspace), known | {str(path): state})


def known_team_files(workspace: Workspace) -> Record:
    return read_json(_list_file(workspace))


def _list_file(workspace: Workspace) -> Path:
    return workspace.paths.state / KNOWN_TEAM_FILES
