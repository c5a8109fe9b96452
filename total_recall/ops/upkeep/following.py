"""Brings every view into line with what a command wrote. Every command loads this."""

from pathlib import Path

from total_recall.core.errors import Failure, explain
from total_recall.core.workspace.home import Workspace
from total_recall.ops.forget.traces import finish_purge
from total_recall.store.search import following

# About a thousand messages, notes and nodes.
_LARGE_INDEX_BYTES = 2**20


def catch_up(workspace: Workspace) -> None:
    """Finish what a crash left undone. Call it before reading what is to be changed."""
    workspace.recover()
    _finish_purge(workspace)


def follow_commits(workspace: Workspace, *, prepares: bool = False) -> None:
    """Call it after committing, with no lock held.

    A command that `prepares` renews what hooks read at once, also after a new day or a hand edit.
    """
    _finish_purge(workspace)
    if workspace.committed:
        _take_note(workspace)
    is_changed = has_changed_memory(workspace)
    following.follow_commits(workspace)
    prepares = prepares and not workspace.dry_run
    try:
        if is_changed and not prepares and _can_wait(workspace):
            from total_recall.context.hooks.expiry import mark_stale

            mark_stale(workspace)
        elif is_changed or (prepares and _is_stale(workspace)):
            from total_recall.context.cache.prepare import prepare

            prepare(workspace)
    except Exception as error:  # the work itself is safe in the files
        workspace.warn(f"nothing was prepared for hooks ({explain(error)}); they try again")


def _take_note(workspace: Workspace) -> None:
    """Of the repositories that a command worked for, and of the notes that it left."""
    try:
        if visited := workspace.visited - {""}:
            from total_recall.ops.projects.checkouts import remember_checkouts

            workspace.visited.clear()
            remember_checkouts(workspace, visited)
        if workspace.paths.observations in workspace.committed:
            from total_recall.store.notes.vanished import archive_vanished

            archive_vanished(workspace)
    except (Failure, OSError) as error:  # the work itself is safe in the files
        workspace.warn(explain(error))


def _finish_purge(workspace: Workspace) -> None:
    try:
        finish_purge(workspace, wait=False)
    except (Failure, OSError) as error:
        workspace.warn(f"the index may still hold what was forgotten ({explain(error)})")


def _can_wait(workspace: Workspace) -> bool:
    """Preparing takes longer as memory grows, so then nobody at a terminal waits for it."""
    from total_recall.context.hooks.prepared import Prepared
    from total_recall.store.search.index import index_file

    index = index_file(workspace)
    is_large = index.exists() and index.stat().st_size > _LARGE_INDEX_BYTES
    return is_large and not workspace.is_scheduled and bool(Prepared(str(workspace.root)).brief)


def has_changed_memory(workspace: Workspace) -> bool:
    return any(_may_be_told(workspace, path) for path in workspace.committed)


def _may_be_told(workspace: Workspace, path: Path) -> bool:
    paths = workspace.paths
    return (
        following.may_be_indexed(paths, path)
        or path in (paths.buffer, paths.checkouts, workspace.settings_file, paths.dotenv)
        or not {paths.rumination, paths.derived / "hooks"}.isdisjoint(path.parents)
    )


def _is_stale(workspace: Workspace) -> bool:
    from total_recall.context.hooks.prepared import Prepared
    from total_recall.store.vault.files import fingerprint

    prepared = Prepared(str(workspace.root))
    return not prepared.is_fresh() or prepared.head["vault"] != fingerprint(workspace.paths.vault)
