"""Carries out an erasure, whether it was asked for here or on another machine."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path

from total_recall.context.instructions.stripping import strip_nodes
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.ops.forget.indexed_copies import indexed_items, keep_out_of_wiki
from total_recall.ops.schedule.table import STAGES
from total_recall.store.erase.inventory import Inventory
from total_recall.store.erase.places import items_in, plan_edits
from total_recall.store.erase.reach import Reach
from total_recall.store.erase.team_copies import team_items, withdraw_from_teams
from total_recall.store.messages.archive import Archive
from total_recall.store.vault.erasing import erase_mentions

# A stage at work could write again what it read before. These two are taken by other stages while
# they run, and the shared locks by all of them, so this order cannot deadlock.
_CALLED_STAGES = ("emergency-surface", "preconscious-select")
_SHARED_LOCKS = ("publish", "archive", "consolidation", "vault")


@contextmanager
def standstill(workspace: Workspace) -> Iterator[None]:
    """No stage runs meanwhile. Hold the "sync" lock already: that stage comes here too."""
    stages = [name for name in STAGES if name not in ("sync", *_CALLED_STAGES)]
    with ExitStack() as locks:
        for name in (*stages, *_CALLED_STAGES, *_SHARED_LOCKS):
            locks.enter_context(workspace.lock(name))
        yield


def everything_in(workspace: Workspace) -> Inventory:
    return Inventory(chain(items_in(workspace), team_items(workspace), indexed_items(workspace)))


def plan_erasure(workspace: Workspace, plan: Plan, reach: Reach) -> list[str]:
    """Returns a message for each file outside the workspace that cannot be reached."""
    touched = [item for item in (*reach.removed, *reach.cut) if not item.is_copy]
    nodes = {item.id for item in touched if item.kind == "node"}
    rests = {
        item.id: rest for item in touched if item.kind == "node" and (rest := reach.rest_of(item))
    }
    plan_edits(workspace, plan, reach)
    problems = strip_nodes(workspace, plan, nodes, rests)
    problems += withdraw_from_teams(workspace, plan, nodes, reach.ids("shared node"))
    erase_mentions(workspace, plan, reach.ids("node") | reach.renamed())
    keep_out_of_wiki(workspace, plan, {p.id: reach.lost(p) for p in touched if p.kind == "page"})
    Archive(workspace).keep_out(
        plan, reach.ids("message") | {id for id in reach.ids("observation") if id.startswith("o-")}
    )
    # Or the next night would sum the same notes up again.
    summaries = (item for item in touched if item.type == "chunk" and item.id in reach.named)
    summed = (id for item in summaries for id in item.sources)
    plan.append(workspace.paths.summarised, "".join(f"{id}\n" for id in summed))
    return problems


def clone_folder(workspace: Workspace) -> Path:
    """Git's objects cannot be edited, so `sync` fetches them anew after an erasure."""
    return workspace.paths.derived / "sync-clone"
