"""Notices that a team file has changed. Until one has, this loads almost nothing."""

import os
from pathlib import Path

from total_recall.errors import Failure, explain
from total_recall.workspace.home import Workspace
from total_recall.workspace.plan import Plan
from total_recall.workspace.records import Record, read_json
from total_recall.workspace.report import Report

TEAM_FILE = Path(".total-recall-team", "memory.jsonl")


def team_file(folder: Path) -> Path:
    """At the top of the checkout that holds a folder."""
    folder = folder.resolve()
    top = next((one for one in (folder, *folder.parents) if (one / ".git").exists()), folder)
    return top / TEAM_FILE


def pick_up(workspace: Workspace, folder: Path) -> None:
    """Take in what teammates have shared in a folder's repository. It writes nothing there."""
    path = team_file(folder)
    if workspace.settings.sharing.pick_up and _has_changed(_known(workspace), path):
        from total_recall.workspace.privacy import Projects

        if Projects(workspace).of(str(folder)) is not None:
            for error in _read(workspace, path).errors:
                workspace.log(f"error: {error}")


def pick_up_synced(workspace: Workspace) -> Report:
    known = _known(workspace)
    paths = [Path(path) for path, state in known.items() if state.get("synced")]
    reports = [_read(workspace, path) for path in paths if _has_changed(known, path)]
    quiet = "No team file has changed." if paths else ""
    return Report(
        "\n".join(report.text for report in reports) or quiet,
        [report.data for report in reports],
        [error for report in reports for error in report.errors],
    )


def note_as_read(workspace: Workspace, plan: Plan, path: Path, version: str, synced: bool) -> None:
    """Hold the "vault" lock. `forget` looks for its text in every file that is noted here."""
    known = _known(workspace)
    state = {"version": version, "synced": synced or known.get(str(path), {}).get("synced", False)}
    plan.write_json(_list_file(workspace), known | {str(path): state})


def version_of(path: Path) -> str:
    try:
        stat = os.stat(path)
    except OSError:
        return ""
    return f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ino}"


def _has_changed(known: Record, path: Path) -> bool:
    return version_of(path) not in ("", known.get(str(path), {}).get("version"))


def _read(workspace: Workspace, path: Path) -> Report:
    from total_recall.sharing.team import read_team

    try:
        return read_team(workspace, path)
    except (Failure, OSError) as error:
        return Report(f"{path} was not read.", {"path": str(path)}, [explain(error)])


def _known(workspace: Workspace) -> Record:
    return read_json(_list_file(workspace))


def _list_file(workspace: Workspace) -> Path:
    return workspace.paths.state / "team-files.json"
