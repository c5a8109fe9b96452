"""forget: show what will go, and once the user agrees, erase it in one commit."""

import shlex
import shutil
from collections import Counter
from collections.abc import Callable, Collection, Iterable

from total_recall.core.errors import BadUsage, ChangedMeanwhile, Failure
from total_recall.core.text.display import counted, one_line, shorten
from total_recall.core.text.redact import redact, storable
from total_recall.core.workspace.home import Report, Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.memory.observer.observe import capture
from total_recall.ops.caller import Caller, Visible
from total_recall.ops.erase import clone_folder, drop_folders, everything_in, plan_erasure
from total_recall.ops.following import finish_purge, plan_purge, purge_traces
from total_recall.ops.schedule.table import standstill
from total_recall.store.erase.erasures import is_synced, record_erasure
from total_recall.store.erase.reach import FOLDER, Reach, Request, find_reach
from total_recall.store.kinds.kind import TRACE, Item
from total_recall.store.search.index import documents
from total_recall.store.vault.node import Node, Scope, without_wikilinks
from total_recall.store.vault.store import Vault
from total_recall.store.vault.tombstones import Rejection, Tombstones

_SHOWN_CHARACTERS = 160
_ELSEWHERE = "On your other machines, at their next sync: whatever matches of what they hold now."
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
    kept: Collection[str] = (),
) -> Report:
    """`confirm` is shown what will go, and raises to stop.

    So does `check`, which is asked before it, and again once nothing else can change the reach.
    `kept` are the ids of what the user took off the list.
    """
    if not workspace.dry_run:
        finish_purge(workspace, wait=True)  # what it was for may have no id any longer
        capture(workspace)  # what was said a minute ago must not arrive afterwards
    shown = None
    elsewhere = [f"  {_ELSEWHERE}"] if not request.ids and is_synced(workspace) else []
    if confirm and not workspace.dry_run:
        check(reach := reach_of(workspace, request))
        if shown := _listing(reach) + elsewhere:
            confirm("\n".join(["This will be erased for good:", *shown, _NOT_OURS]))
    with workspace.lock("sync"), standstill(workspace):
        reach = reach_of(workspace, request)
        check(reach)
        if shown is not None and not set(shown).issuperset(_listing(reach, traces=False)):
            raise ChangedMeanwhile("more would go by now, so nothing was erased; run it again")
        reach.spare(lambda item: item.id in kept)
        plan = Plan()
        problems = plan_erasure(workspace, plan, reach)
        is_erasing = bool(reach.removed or reach.cut)
        record_erasure(workspace, plan, reach, request)
        if reject:
            reason = "" if reach.mentions(reject.reason) else reject.reason
            Tombstones(workspace).reject(plan, reach.statements, reject._replace(reason=reason))
        report = _report(workspace, reach, len(plan.changes) * is_erasing)
        if plan.changes and not workspace.dry_run:
            shutil.rmtree(clone_folder(workspace), ignore_errors=True)
            plan_purge(workspace, plan)
        drop_folders(workspace, reach.ids(FOLDER))
        workspace.commit(plan)
        purge_traces(workspace)
    text = report.text.replace("was erased.", "was erased here.") if elsewhere else report.text
    return report._replace(text="\n".join([text, *map(str.strip, elsewhere)]), errors=problems)


def reach_of(workspace: Workspace, request: Request) -> Reach:
    return find_reach(everything_in(workspace), request)


def listed(items: Iterable[Item]) -> list[Item]:
    """Each once, since a backup's copy goes with its original. Traces come last."""
    ordered = sorted(items, key=lambda item: (item.kind == TRACE, item.is_copy))
    first = {item.key: item for item in reversed(ordered)}
    return [item for item in ordered if first[item.key] is item]


def _listing(reach: Reach, *, traces: bool = True) -> list[str]:
    """A line for each item that goes, and for each sentence that one loses."""
    lines = [(item, "", item.text) for item in listed(reach.removed)]
    lines += [(item, "part of ", lost) for item in listed(reach.cut) for lost in reach.lost(item)]
    said = (
        f"  {part}{'a copy of ' * item.is_copy}{item.kind} {item.id}: {_brief(text)}".removesuffix(
            ": "
        )
        for item, part, text in lines
        if item.kind != TRACE
    )
    left = (
        f"  in {item.id}: {_brief(text) or 'a reference'}"
        for item, _, text in lines
        if item.kind == TRACE and traces
    )
    return list(dict.fromkeys([*said, *left]))


def _brief(text: str) -> str:
    return shorten(one_line(redact(text[:1000])), _SHOWN_CHARACTERS)


def _report(workspace: Workspace, reach: Reach, files: int) -> Report:
    removed, cut = (
        [item for item in listed(items) if item.kind != TRACE and not item.is_copy]
        for items in (reach.removed, reach.cut)
    )
    others = (item for item in (*reach.removed, *reach.cut) if item.kind == TRACE)
    data = {
        "removed": [{"id": item.id, "kind": item.kind} for item in removed],
        "cut": [{"id": item.id, "kind": item.kind} for item in cut],
        "traces": sorted({item.id for item in others}),
        "files": files,
    }
    if not files:
        return Report("Nothing matches, so nothing was erased.", data)
    parts = [counted(number, kind) for kind, number in Counter(i.kind for i in removed).items()]
    parts += [f"parts of {counted(len(cut), 'other')}"] if cut else []
    what = f"{', '.join(parts) or 'the words'}, in {counted(files, 'file')}"
    if workspace.dry_run:
        return Report("\n".join([f"Would erase {what}:", *_listing(reach)]), data)
    return Report(f"Erased {what}.\n{_NOT_OURS}", data)


def forget_as_agent(
    caller: Caller,
    scope: Scope,
    ids: list[str],
    *,
    confirm: bool,
    reject: bool = False,
    reason: str = "",
) -> Report:
    """Erase all of `ids` or none. An agent may take back only what agents stored."""
    workspace, named = caller.workspace, scope.audience
    seen = {one.id for one in documents(workspace, ids=ids) if named.issuperset(one.audience)}
    if unknown := [id for id in ids if id not in seen]:
        raise BadUsage(f"id: nothing has the id {unknown[0]!r}; `recall` shows ids")

    def require_confirmation(listing: str) -> None:
        if not confirm:
            raise BadUsage(
                f"nothing was erased; if the user asked for it, set confirm: true.\n{listing}"
            )

    def require_agents_own(reach: Reach) -> None:
        if _reaches_the_user(reach) or _reaches_other_nodes(workspace, scope, reach):
            command = f"total-recall forget {shlex.join(ids)}{' --reject' * reject}"
            raise Failure(
                "nothing was erased, because this would reach the user's own words or something "
                f"else that is not yours to erase. The user can run `{command}`"
            )

    # Every agent may read a tombstone, so one from a scope keeps no reason.
    rejection = Rejection("agent", "" if named else storable(reason)) if reject else None
    report = forget(
        workspace,
        Request(ids),
        reject=rejection,
        confirm=require_confirmation,
        check=require_agents_own,
    )
    return report._replace(text=f"{', '.join(ids)}: {report.text}")


def _reaches_the_user(reach: Reach) -> bool:
    """People write in daily notes too, and nothing says which line is whose."""
    items = (item for item in (*reach.removed, *reach.cut) if item.kind != TRACE)
    return any(item.origin != "agent" or item.kind == "daily-note" for item in items)


def _reaches_other_nodes(workspace: Workspace, scope: Scope, reach: Reach) -> bool:
    """A protected node counts even if it would only lose a link."""
    nodes, gone = Vault(workspace).nodes(), reach.ids("node")
    reached = gone | {item.id for item in reach.cut}
    visible = Visible(nodes, scope).nodes
    return any(
        node.is_approved or node.id not in visible
        if node.id in reached
        else node.is_protected and _links_to(node, gone)
        for node in nodes
    )


def _links_to(node: Node, ids: set[str]) -> bool:
    links = (*node.supersedes, *node.contradicts, *node.related, *node.sources, node.superseded_by)
    return not ids.isdisjoint(links) or without_wikilinks(ids, node.body) != node.body
