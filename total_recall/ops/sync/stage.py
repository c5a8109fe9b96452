"""sync. Where it is not set up, or nothing has changed, it loads almost nothing."""

from pathlib import Path

from total_recall.core.errors import Failure
from total_recall.core.text.digest import digest
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import Record, read_json
from total_recall.core.workspace.report import Report
from total_recall.ops.sync.pickup import pick_up_synced
from total_recall.store.kinds import SHARED_KINDS, files_in, places

NO_REMOTE = "none"

_NOT_SET_UP = "Sync is not set up; see `sync --remote` and `sync --project`."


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
    from total_recall.core.outside.git import as_address
    from total_recall.core.outside.programs import ProgramFailed, ProgramTimedOut
    from total_recall.sharing.remote import Remote
    from total_recall.store.notes.vanished import archive_vanished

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
