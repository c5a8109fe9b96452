"""Notices that a team file has changed. Until one has, this loads almost nothing."""

from pathlib import Path

from total_recall.errors import Failure, explain
from total_recall.hooks.team import KNOWN_TEAM_FILES, is_unread, team_file
from total_recall.workspace.home import Workspace
from total_recall.workspace.plan import Plan
from total_recall.workspace.records import Record, read_json
from total_recall.workspace.report import Report


def pick_up(workspace: Workspace, folder: Path) -> None:
    """Take in what teammates have shared in a folder's repository. It writes nothing there."""
    path = team_file(folder)
    if workspace.settings.sharing.pick_up and is_unread(str(workspace.paths.state), path):
        from total_recall.workspace.privacy import Projects

        if Projects(workspace).of(str(folder)) is not None:
            for error in _read(workspace, Path(path)).errors:
                workspace.log(f"error: {error}")


def pick_up_synced(workspace: Workspace) -> Report:
    paths = [path for path, known in _known(workspace).items() if known.get("synced")]
    unread = (path for path in paths if is_unread(str(workspace.paths.state), path))
    reports = [_read(workspace, Path(path)) for path in unread]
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


def _read(workspace: Workspace, path: Path) -> Report:
    from total_recall.sharing.team import read_team

    try:
        return read_team(workspace, path)
    except (Failure, OSError) as error:
        return Report(f"{path} was not read.", {"path": str(path)}, [explain(error)])


def _known(workspace: Workspace) -> Record:
    return read_json(_list_file(workspace))


def _list_file(workspace: Workspace) -> Path:
    return workspace.paths.state / KNOWN_TEAM_FILES
