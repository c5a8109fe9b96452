"""What every command does around its work. They all load this, so it imports little.

It finishes what a crash left, notices a clock that was wrong, and brings the views into line.
"""

import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

from total_recall.core.clock import parse_time, stamp
from total_recall.core.errors import Failure, explain
from total_recall.core.workspace import files
from total_recall.core.workspace.disk import locked
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import read_json
from total_recall.llm.panel_runs import close_abandoned_runs
from total_recall.store.kinds.places import place_of, places

_JUMP = timedelta(days=30)
# A clock that has kept its new time for this long was right.
_SETTLED = timedelta(days=2)
_NOTED_EVERY = timedelta(hours=1)

# About a thousand messages, notes and nodes.
_LARGE_INDEX_BYTES = 2**20


def watch_clock(workspace: Workspace) -> None:
    """Call it with no lock held."""
    saved, now = read_json(workspace.paths.clock), workspace.now()
    seen, left, landed = (parse_time(saved.get(key)) for key in ("seen", "left", "landed"))
    if workspace.dry_run or (seen and seen - _JUMP < now < seen + _NOTED_EVERY):
        return
    if not seen:  # a workspace that has not noted the time yet
        runs = (
            read_json(path).get("last_run") for path in workspace.paths.logs.glob("runs/*.json")
        )
        seen = max((time for time in map(parse_time, runs) if time and time <= now), default=None)
    state, plan = {"seen": stamp(now)}, Plan()
    if seen and now < seen:
        if left and landed and left - _NOTED_EVERY <= now < landed:
            from total_recall.ops.clock_repair import repair

            repair(workspace, left, landed, seen + _NOTED_EVERY, state)
        return  # or it is behind now, and nothing of that is kept
    if left and landed and now < landed + _SETTLED:
        state |= {"left": stamp(left), "landed": stamp(landed)}
    elif seen and now > seen + _JUMP:
        state |= {"left": stamp(seen), "landed": stamp(now)}
    plan.write_json(workspace.paths.clock, state)
    workspace.commit(plan)


def plan_purge(workspace: Workspace, plan: Plan) -> None:
    plan.write(_reminder(workspace), "The views may hold what was erased.\n")


def purge_traces(workspace: Workspace) -> None:
    """After the commit, under the same "vault" lock."""
    import shutil

    from total_recall.codebase.wiki_tables import purge_wiki
    from total_recall.store.search.upkeep import purge

    purge(workspace)
    if not workspace.dry_run and _reminder(workspace).exists():
        # A brief holds clipped copies, which no search for the words would find.
        with locked(workspace.paths.lock("prepare")):
            for folder in (workspace.paths.briefs, workspace.paths.told, workspace.paths.digests):
                shutil.rmtree(folder, ignore_errors=True)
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
    if writes or is_stage:
        _convert_on_first_sight(workspace)
    try:
        yield workspace
    except Failure:
        follow_commits(workspace)  # part of the work may be done
        raise
    follow_commits(workspace, prepares=prepares)


def _convert_on_first_sight(workspace: Workspace) -> None:
    paths = workspace.paths
    if paths.shell_converted.exists() or workspace.dry_run:
        return
    if paths.buffer.exists() or any(paths.rumination.glob("*.jsonl")):
        from total_recall.ambient.shell_version import convert

        try:
            convert(workspace)
        except Failure as error:  # which must not stop work that has no need of it
            workspace.warn(f"the shell version's state was not converted: {error}")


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
            from total_recall.context.cache import prepare

            prepare(workspace)
    except Exception as error:  # the work itself is safe in the files
        workspace.warn(f"nothing was prepared for hooks ({explain(error)}); they try again")


def _take_note(workspace: Workspace) -> None:
    """Of the repositories that a command worked for, and of the notes that it left."""
    try:
        if visited := workspace.visited - {""}:
            from total_recall.ops.moves import remember_checkouts

            workspace.visited.clear()
            remember_checkouts(workspace, visited)
        if workspace.paths.observations in workspace.committed:
            from total_recall.store.vanished import archive_vanished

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
    folders = {paths.rumination, paths.briefs, paths.digests}
    is_told = any(path in told or not folders.isdisjoint(path.parents) for path in committed)
    return is_told or _is_indexed(workspace, committed)


def _is_stale(workspace: Workspace) -> bool:
    from total_recall.context.hooks.prepared import Prepared
    from total_recall.core.workspace.files import fingerprint

    prepared = Prepared(str(workspace.root))
    return not prepared.is_fresh() or prepared.head["vault"] != fingerprint(workspace.paths.vault)
