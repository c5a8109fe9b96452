"""`sync`. Where it is not set up, or no file has changed, it loads almost nothing."""

import os
import shlex
from pathlib import Path

from total_recall.core.errors import Failure, explain
from total_recall.core.text.display import digest
from total_recall.core.workspace.home import Report, Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import Record, read_json
from total_recall.ops.sync import known_team_files
from total_recall.store.kinds import SHARED_KINDS
from total_recall.store.kinds.places import files_in, places
from total_recall.store.team_files import is_trusted, is_unread, team_file, top_of

NO_REMOTE = "none"

_NOT_SET_UP = "Sync is not set up; see `sync --remote` and `sync --project`."


def pick_up(workspace: Workspace, folder: Path) -> None:
    """Take in what teammates have shared in a folder's repository. It writes nothing there.

    Anybody can put a team file into a repository, so it stays unopened until the user syncs there.
    """
    path = team_file(folder)
    if workspace.settings.sharing.pick_up and is_unread(str(workspace.paths.state), path):
        from total_recall.core.workspace.privacy import Projects

        if Projects(workspace).of(str(folder)) is not None:
            _read_or_leave_waiting(workspace, path)


def waiting_repositories(workspace: Workspace) -> dict[str, str]:
    """The checkouts whose team file waits for the user's yes, each with the command to give it."""
    paths = read_json(_waiting_file(workspace)).get("paths", [])
    return {
        top_of(path): f"total-recall sync --project {shlex.quote(top_of(path))}"
        for path in paths
        if os.path.exists(path) and not is_trusted(str(workspace.paths.state), path)
    }


def pick_up_synced(workspace: Workspace) -> Report:
    paths = [path for path, known in known_team_files(workspace).items() if known.get("synced")]
    state = str(workspace.paths.state)
    unread = (path for path in paths if is_unread(state, path) and is_trusted(state, path))
    reports = [_read(workspace, Path(path)) for path in unread]
    quiet = "No team file has changed." if paths else ""
    return Report(
        "\n".join(report.text for report in reports) or quiet,
        [report.data for report in reports],
        [error for report in reports for error in report.errors],
    )


def _read_or_leave_waiting(workspace: Workspace, path: str) -> None:
    if is_trusted(str(workspace.paths.state), path):
        for error in _read(workspace, Path(path)).errors:
            workspace.log(f"error: {error}")
    elif path not in (waiting := read_json(_waiting_file(workspace)).get("paths", [])):
        plan = Plan()
        plan.write_json(_waiting_file(workspace), {"paths": [*waiting, path]})
        workspace.commit(plan)


def _read(workspace: Workspace, path: Path) -> Report:
    from total_recall.ops.sync.team import read_team

    try:
        return read_team(workspace, path)
    except (Failure, OSError) as error:
        return Report(f"{path} was not read.", {"path": str(path)}, [explain(error)])


def _waiting_file(workspace: Workspace) -> Path:
    """Apart from the list of known files, since `forget` writes to those."""
    return workspace.paths.state / "hooks" / "waiting-team-files.json"


def sync(workspace: Workspace, remote: str = "", missing: str = "") -> Report:
    """A `remote` is remembered once it has worked."""
    reports = {"team": pick_up_synced(workspace)}
    if remote == NO_REMOTE:
        _save(workspace, {})
        reports["remote"] = Report("This workspace no longer syncs with a remote.", None)
    elif remote or "address" in read_json(_file(workspace)):
        reports["remote"] = _sync_remote(workspace, remote, missing)
    text = "\n".join(report.text for report in reversed(reports.values()) if report.text)
    errors = [error for report in reports.values() for error in report.errors]
    data = {"remote": None} | {name: report.data for name, report in reports.items()}
    return Report(text or _NOT_SET_UP, data, errors)


def _sync_remote(workspace: Workspace, typed: str, missing: str) -> Report:
    from total_recall.core.outside.programs import ProgramFailed, ProgramTimedOut, as_address
    from total_recall.sharing.remote import Remote
    from total_recall.store.vanished import archive_vanished

    archive_vanished(workspace)
    saved, files = read_json(_file(workspace)), _files(workspace)
    address = as_address(typed) if typed else str(saved["address"])
    try:
        head = Remote(workspace, address, workspace.paths.derived).head()
        if saved == {"address": address, "commit": head, "files": files}:
            return Report("In step with the remote.", {"received": {}, "sent": {}, "commit": head})
        from total_recall.ops.sync.personal import sync_with

        report = sync_with(workspace, address, missing)
    except ProgramFailed as error:
        fix = "Check that `git ls-remote` reaches it without asking for a password"
        if isinstance(error, ProgramTimedOut):
            fix += ". If it does, raise sharing.timeout_seconds"
        raise Failure(f"cannot sync with {address}: {error}\nNothing is lost. {fix}") from None
    _save(workspace, {"address": address, "commit": report.data["commit"], "files": files})
    return report


def _files(workspace: Workspace) -> str:
    """Changes whenever a file that may hold records does."""
    shared = (place for place in places(workspace.paths) if place.kind in SHARED_KINDS)
    return digest(ascii(list(map(files_in, shared))), length=32)


def _save(workspace: Workspace, state: Record) -> None:
    plan = Plan()
    plan.write_json(_file(workspace), state)
    workspace.commit(plan)


def _file(workspace: Workspace) -> Path:
    return workspace.paths.state / "sync-remote.json"
