"""import: merges an export into the workspace, and deletes nothing."""

from pathlib import Path

from total_recall.errors import BadUsage
from total_recall.sessions.archive import Archive
from total_recall.sessions.message import Message
from total_recall.sharing import remem
from total_recall.sharing.erased import reach_in, without_erased
from total_recall.sharing.exchange import apply, at_rest, check_all, only_in, snapshot
from total_recall.sharing.kinds import KINDS
from total_recall.sharing.kinds.kind import Change
from total_recall.sharing.records import Records, key_of, read_lines
from total_recall.sharing.telling import count, describe, first_of
from total_recall.text.display import counted
from total_recall.workspace.home import Workspace
from total_recall.workspace.plan import Plan
from total_recall.workspace.records import Record
from total_recall.workspace.report import Report


def import_file(workspace: Workspace, path: Path, project: str | None) -> Report:
    problems: list[str] = []
    with workspace.lock("sync"), at_rest(workspace):
        if export := remem.read_export(path, problems):
            new = remem.take_in(workspace, export, project, problems)
        elif project is not None:
            raise BadUsage("--project is only for remem-mcp's exports; ours name their projects")
        else:
            new = _take_in(workspace, path, problems)
    verb = "Would import" if workspace.dry_run else "Imported"
    text = f"{verb} {describe(count(new))}." if new else "Nothing in it is new."
    return Report(text, {"records": count(new), "skipped": len(problems)}, first_of(problems))


def _take_in(workspace: Workspace, path: Path, problems: list[str]) -> list[Record]:
    lines = list(read_lines(path, problems))
    if not any(str(record.get("kind")) in ("format", *KINDS) for _, record in lines):
        raise BadUsage(f"{path} is no export of total-recall or remem-mcp; nothing was changed")
    if any("revision" in record and record.get("kind") == "node" for _, record in lines):
        raise BadUsage(f"{path} is a team file; read it with `total-recall sync --project DIR`")
    ours, theirs = snapshot(workspace), check_all(workspace, lines, problems)
    theirs = without_erased(workspace, theirs, only_in(ours, theirs, "erasure"))
    _hold_back_erasures(workspace, ours, theirs)
    changes = [
        Change(ours.get(key), record, is_contested=key in ours)
        for key, record in theirs.items()
        if ours.get(key) != record
    ]
    plan = Plan()
    waiting = {str(record.get("id")) for _, record in lines if record.get("observed") is False}
    unobserved = (one for one in only_in(theirs, ours, "message") if one["id"] in waiting)
    Archive(workspace).enqueue(plan, filter(None, map(Message.from_record, unobserved)))
    apply(workspace, plan, changes, ours, theirs)
    if workspace.dry_run:
        return [change.theirs for change in changes if change.theirs]
    return [record for key, record in snapshot(workspace).items() if ours.get(key) != record]


def _hold_back_erasures(workspace: Workspace, ours: Records, theirs: Records) -> None:
    """An import deletes nothing, so it must not make `sync` believe that it has."""
    erasures = only_in(theirs, ours, "erasure")
    reach = reach_in(workspace, ours, erasures) if erasures else None
    if reach and (found := len(reach.removed) + len(reach.cut)):
        workspace.warn(
            f"this workspace holds {counted(found, 'memory', 'memories')} that the exported one "
            "has forgotten; an import erases nothing, so use `forget` or `sync`"
        )
        for erasure in erasures:
            del theirs[key_of(erasure)]
