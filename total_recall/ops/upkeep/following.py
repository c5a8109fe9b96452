"""Brings every view into line with what a command wrote. Every command loads this."""

import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from total_recall.core.errors import Failure, explain
from total_recall.core.workspace import files
from total_recall.core.workspace.home import Workspace
from total_recall.llm.panel_runs import close_abandoned_runs
from total_recall.ops.forget.traces import finish_purge
from total_recall.ops.upkeep.clock_watch import watch_clock
from total_recall.store.kinds import place_of, places

# About a thousand messages, notes and nodes.
_LARGE_INDEX_BYTES = 2**20


@contextmanager
def operation(
    workspace: Workspace, *, writes: bool, is_stage: bool = False, prepares: bool = False
) -> Iterator[Workspace]:
    """Surround any interface's work: first finish what a crash left, and then update the views."""
    close_abandoned_runs(workspace)
    if writes or is_stage:
        watch_clock(workspace)
    if writes and not is_stage:  # a stage recovers once it has its lock
        workspace.recover()
        _finish_purge(workspace)
    try:
        yield workspace
    except Failure:
        follow_commits(workspace)  # part of the work may be done
        raise
    follow_commits(workspace, prepares=prepares)


def follow_commits(workspace: Workspace, *, prepares: bool = False) -> None:
    """Call it after committing, with no lock held.

    A command that `prepares` renews what hooks read at once, also after a new day or a hand edit.
    """
    _finish_purge(workspace)
    if workspace.committed:
        _take_note(workspace)
    is_changed = has_changed_memory(workspace)
    _update_index(workspace)
    prepares = prepares and not workspace.dry_run
    try:
        if is_changed and not prepares and _can_wait(workspace):
            # The next hook has it renewed, and can fall back on it meanwhile.
            files.save(str(workspace.paths.briefs_changed), time.time_ns())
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


def _update_index(workspace: Workspace) -> None:
    committed, workspace.committed = workspace.committed, set()
    if _is_indexed(workspace, committed):
        from total_recall.store.search.index import refresh

        try:
            refresh(workspace)
        except Exception as error:  # the work itself is safe in the files
            workspace.warn(f"the index was not updated ({explain(error)}); `recall` tries again")


def _is_indexed(workspace: Workspace, paths: Collection[Path]) -> bool:
    indexed = [place for place in places(workspace.paths) if place.is_indexed] if paths else []
    return any(place_of(indexed, path) for path in paths)


def _finish_purge(workspace: Workspace) -> None:
    try:
        finish_purge(workspace, wait=False)
    except (Failure, OSError) as error:
        workspace.warn(f"the index may still hold what was forgotten ({explain(error)})")


def _can_wait(workspace: Workspace) -> bool:
    """Preparing takes longer as memory grows, so then nobody at a terminal waits for it."""
    from total_recall.context.hooks.prepared import Prepared

    index = workspace.paths.database("index")
    is_large = index.exists() and index.stat().st_size > _LARGE_INDEX_BYTES
    return is_large and not workspace.is_scheduled and bool(Prepared(str(workspace.root)).brief)


def has_changed_memory(workspace: Workspace) -> bool:
    """Whether what was committed may change what an agent is told."""
    paths, committed = workspace.paths, workspace.committed
    told = {paths.buffer, paths.persona, paths.checkouts, workspace.settings_file, paths.dotenv}
    folders = {paths.rumination, paths.briefs}
    is_told = any(path in told or not folders.isdisjoint(path.parents) for path in committed)
    return is_told or _is_indexed(workspace, committed)


def _is_stale(workspace: Workspace) -> bool:
    from total_recall.context.hooks.prepared import Prepared
    from total_recall.store.vault.files import fingerprint

    prepared = Prepared(str(workspace.root))
    return not prepared.is_fresh() or prepared.head["vault"] != fingerprint(workspace.paths.vault)
