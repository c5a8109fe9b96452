"""forget: show what will go, and once the user agrees, erase it in one commit."""

import shutil
from collections import Counter
from collections.abc import Callable

from total_recall.forgetting.erase import clone_folder, plan_erasure, standstill
from total_recall.forgetting.erasures import record_erasure
from total_recall.forgetting.inventory import Item
from total_recall.forgetting.reach import Reach, Request, find_reach
from total_recall.forgetting.traces import finish_purge, plan_purge, purge_traces
from total_recall.observer.capture import capture
from total_recall.text.display import counted, one_line, shorten
from total_recall.vault.tombstones import Rejection, Tombstones
from total_recall.workspace.home import Workspace
from total_recall.workspace.plan import Plan
from total_recall.workspace.report import Report

_SHOWN = 30
_NOT_OURS = (
    "Your agents' own transcripts, git history, backups made by other programs and alerts already "
    "sent are not ours to erase."
)


def forget(
    workspace: Workspace,
    request: Request,
    *,
    reject: Rejection | None,
    confirm: Callable[[str], None] | None,
    check: Callable[[Reach], None] = lambda reach: None,
) -> Report:
    """`confirm` is shown what will go, and raises to stop.

    So does `check`, which is asked before it, and again once nothing else can change the reach.
    """
    if not workspace.dry_run:
        finish_purge(workspace, wait=True)  # what it was for may have no id any longer
        capture(workspace)  # what was said a minute ago must not arrive afterwards
    if confirm and not workspace.dry_run:
        check(reach := find_reach(workspace, request))
        if listing := _listing(workspace, reach):
            confirm(f"This will be erased for good:\n{listing}\n{_NOT_OURS}")
    with workspace.lock("sync"), standstill(workspace):
        reach = find_reach(workspace, request)
        check(reach)
        plan = Plan()
        problems = plan_erasure(workspace, plan, reach)
        record_erasure(workspace, plan, reach)
        if reject:
            reason = reach.wording.cut_from(reject.reason)
            Tombstones(workspace).reject(plan, reach.statements, reject._replace(reason=reason))
        report = _report(workspace, reach, plan)._replace(errors=problems)
        if plan.changes and not workspace.dry_run:
            shutil.rmtree(clone_folder(workspace), ignore_errors=True)
            plan_purge(workspace, plan)
        workspace.commit(plan)
        purge_traces(workspace)
    return report


def _listing(workspace: Workspace, reach: Reach) -> str:
    lines = [_line(item) for item in reach.removed] + [
        _line(item, "part of ") for item in reach.cut
    ]
    if not lines:  # the words may still be in what has no id, such as a reminder or a log
        plan = Plan()
        plan_erasure(workspace, plan, reach)
        lines = [f"  the words in {workspace.paths.show(path)}" for path in plan.changes]
    more = [f"  and {len(lines) - _SHOWN:,} more"] if len(lines) > _SHOWN else []
    return "\n".join(lines[:_SHOWN] + more)


def _line(item: Item, prefix: str = "") -> str:
    return f"  {prefix}{item.kind} {item.id}: {shorten(one_line(item.text[:500]), 100)}"


def _report(workspace: Workspace, reach: Reach, plan: Plan) -> Report:
    data = {
        "removed": [{"id": item.id, "kind": item.kind} for item in reach.removed],
        "cut": [{"id": item.id, "kind": item.kind} for item in reach.cut],
        "files": len(plan.changes),
    }
    if not plan.changes:
        return Report("Nothing matches, so nothing was erased.", data)
    kinds = Counter(item.kind for item in reach.removed)
    parts = [counted(number, kind) for kind, number in kinds.items()]
    parts += [f"parts of {counted(len(reach.cut), 'other')}"] if reach.cut else []
    what = f"{', '.join(parts) or 'the words'}, in {counted(len(plan.changes), 'file')}"
    if workspace.dry_run:
        return Report(f"Would erase {what}:\n{_listing(workspace, reach)}", data)
    return Report(f"Erased {what}.\n{_NOT_OURS}", data)
