"""Carries out an erasure, whether it was asked for here or on another machine."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from total_recall.compiler.stripping import strip_nodes
from total_recall.forgetting.copies import scrub_files
from total_recall.forgetting.reach import Reach
from total_recall.forgetting.team_copies import withdraw_from_teams
from total_recall.research.agenda import agenda_path, line_id
from total_recall.scheduling.table import STAGES
from total_recall.sessions.archive import Archive
from total_recall.vault.erasing import erase_nodes
from total_recall.workspace.home import Workspace
from total_recall.workspace.plan import Plan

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


def plan_erasure(workspace: Workspace, plan: Plan, reach: Reach) -> list[str]:
    """Returns a message for each file outside the workspace that cannot be reached."""
    nodes = {item.id for item in (*reach.removed, *reach.cut) if item.kind == "node"}
    problems = strip_nodes(workspace, plan, nodes)
    problems += withdraw_from_teams(workspace, plan, nodes, reach.wording)
    _drop_topics(workspace, plan, reach.ids("topic"))
    scrub_files(workspace, plan, reach)
    erase_nodes(workspace, plan, reach.ids("node"))
    Archive(workspace).keep_out(plan, reach.ids("message"))
    return problems


def _drop_topics(workspace: Workspace, plan: Plan, ids: set[str]) -> None:
    """Their lines hold no id by which the scrubber could know them."""
    if ids:
        path = agenda_path(workspace)
        plan.revise_records(path, lambda line: None if line_id(line) in ids else line)


def clone_folder(workspace: Workspace) -> Path:
    """Git's objects cannot be edited, so `sync` fetches them anew after an erasure."""
    return workspace.paths.derived / "sync-clone"
