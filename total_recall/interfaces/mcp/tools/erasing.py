"""`forget` for an agent, which may take back only what agents stored."""

import shlex
from functools import partial

from total_recall.core.errors import BadUsage, Failure
from total_recall.core.text.storable import storable
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.report import Report
from total_recall.interfaces.mcp.tools.arguments import Forget
from total_recall.interfaces.mcp.tools.caller import Caller, Visible, audience
from total_recall.ops.forget import command as forgetting
from total_recall.store.erase.inventory import TRACE
from total_recall.store.erase.reach import Reach, Request
from total_recall.store.search.lookup import documents
from total_recall.store.vault.erasing import without_wikilinks
from total_recall.store.vault.node import Node
from total_recall.store.vault.store import Vault
from total_recall.store.vault.tombstones import Rejection


def forget(caller: Caller, given: Forget) -> Report:
    found, named = documents(caller.workspace, ids=[given.id]), audience(given.scope)
    if not any(named.issuperset(document.audience) for document in found):
        raise BadUsage(f"id: nothing has the id {given.id!r}; `recall` shows ids")
    return forget_all(caller, [given.id], given)


def forget_all(caller: Caller, ids: list[str], given: Forget) -> Report:
    """All of them or none. The caller may see each."""
    workspace, named = caller.workspace, audience(given.scope)
    # Every agent may read a tombstone, so one from a scope keeps no reason.
    rejection = Rejection("agent", "" if named else storable(given.reason))
    report = forgetting.forget(
        workspace,
        Request(ids),
        reject=rejection if given.reject else None,
        confirm=partial(_require_confirmation, given),
        check=partial(_require_agents_own, workspace, ids, given),
    )
    return report._replace(text=f"{', '.join(ids)}: {report.text}")


def _require_confirmation(given: Forget, listing: str) -> None:
    if not given.confirm:
        raise BadUsage(
            f"nothing was erased; if the user asked for it, set confirm: true.\n{listing}"
        )


def _require_agents_own(workspace: Workspace, ids: list[str], given: Forget, reach: Reach) -> None:
    if _reaches_the_user(reach) or _reaches_other_nodes(workspace, given, reach):
        command = f"total-recall forget {shlex.join(ids)}{' --reject' * given.reject}"
        raise Failure(
            "nothing was erased, because this would reach the user's own words or something else "
            f"that is not yours to erase. The user can run `{command}`"
        )


def _reaches_the_user(reach: Reach) -> bool:
    """People write in daily notes too, and nothing says which line is whose."""
    items = (item for item in (*reach.removed, *reach.cut) if item.kind != TRACE)
    return any(item.origin != "agent" or item.kind == "daily-note" for item in items)


def _reaches_other_nodes(workspace: Workspace, given: Forget, reach: Reach) -> bool:
    """A protected node counts even if it would only lose a link."""
    nodes, gone = Vault(workspace).nodes(), reach.ids("node")
    reached = gone | {item.id for item in reach.cut}
    visible = Visible(nodes, given.scope).nodes
    return any(
        node.is_approved or node.id not in visible
        if node.id in reached
        else node.is_protected and _links_to(node, gone)
        for node in nodes
    )


def _links_to(node: Node, ids: set[str]) -> bool:
    links = (*node.supersedes, *node.contradicts, *node.related, *node.sources, node.superseded_by)
    return not ids.isdisjoint(links) or without_wikilinks(ids, node.body) != node.body
