"""What views still hold of an erased memory. No Plan reaches it, so the Plan leaves a reminder."""

from pathlib import Path

from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.locks import locked
from total_recall.core.workspace.plan import Plan


def plan_purge(workspace: Workspace, plan: Plan) -> None:
    plan.write(_reminder(workspace), "The views may hold what was erased.\n")


def purge_traces(workspace: Workspace) -> None:
    """After the commit, under the same "vault" lock."""
    import shutil

    from total_recall.ops.forget.indexed_copies import purge_wiki
    from total_recall.store.search.upkeep import purge

    purge(workspace)
    if not workspace.dry_run and _reminder(workspace).exists():
        # A brief holds clipped copies, which no search for the words would find.
        with locked(workspace.paths.lock("prepare")):
            shutil.rmtree(workspace.paths.briefs, ignore_errors=True)
        purge_wiki(workspace)
        plan = Plan()
        plan.delete(_reminder(workspace))
        workspace.commit(plan)


def finish_purge(workspace: Workspace, *, wait: bool) -> None:
    """One that a crash or a full disk has left undone."""
    if not workspace.dry_run and _reminder(workspace).exists():
        with workspace.lock("vault", wait=wait) as held:
            if held:
                purge_traces(workspace)


def _reminder(workspace: Workspace) -> Path:
    return workspace.paths.state / "purge-owed"
