"""The observer: archive what is new in the transcripts, then make notes of whatever waits."""

import os
from collections.abc import Callable, Sequence
from itertools import filterfalse
from pathlib import Path
from typing import NamedTuple

from total_recall.core.text.display import counted
from total_recall.core.text.encoding import read_leniently
from total_recall.core.workspace.home import Report, Workspace
from total_recall.llm.embedder import engine_embedder
from total_recall.llm.routes import routes_for
from total_recall.memory.observer.backlog import Backlog
from total_recall.store.lessons.signatures import WAITING
from total_recall.store.messages import Message
from total_recall.store.transcripts import (
    Cursors,
    Sources,
    absolute,
    given_files,
    stored_files,
)
from total_recall.store.vanished import archive_vanished


class Captured(NamedTuple):
    # Those that are new: of dialogue, and of all else, such as commands, edits and plans.
    messages: int
    actions: int
    skipped_lines: int
    errors: list[str]
    unsaved: list[Message]  # the new messages, in a dry run


def capture(
    workspace: Workspace, paths: Sequence[Path] = (), *, reread: Sequence[Path] = ()
) -> Captured:
    """Read `paths`, or else every host's store. Also read `reread` from its start."""
    files, errors = (
        Sources(dict.fromkeys(given_files(paths)), []) if paths else stored_files(workspace)
    )
    again = given_files(reread)
    cursors = Cursors(workspace)
    files = dict.fromkeys([*again, *(() if paths else cursors.left_behind())]) | files
    if not (again or cursors.unread(files) or cursors.gone(files)):
        return Captured(0, 0, 0, errors, [])

    from total_recall.store.capture import Intake  # an idle run needs none of it

    with workspace.lock("archive"):
        cursors = Cursors(workspace)  # another process may have moved them while we waited
        cursors.drop([*filterfalse(cursors.outdated, again), *cursors.gone(files)])
        intake = Intake(workspace, cursors, named={absolute(path) for path in (*paths, *reread)})
        intake.read_all(cursors.unread(files), files)
    errors += intake.errors
    return Captured(intake.messages, intake.actions, intake.skipped_lines, errors, intake.unsaved)


def unread_files(workspace: Workspace) -> int:
    """How many transcripts in the hosts' stores have changed since they were read."""
    return len(Cursors(workspace).unread(stored_files(workspace).files))


def observe(
    workspace: Workspace,
    paths: Sequence[Path] = (),
    *,
    reread: Sequence[Path] = (),
    retry: bool = False,
    between_batches: Callable[[], object] = lambda: None,
) -> Report:
    archive_vanished(workspace)
    captured = capture(workspace, paths, reread=reread)
    learn_from_commands(workspace)
    backlog = Backlog(workspace, captured.unsaved, retry=retry)
    routes, remade = routes_for(workspace, "observer"), _remake(workspace, backlog)
    data = {
        "archived": captured.messages,
        "actions": captured.actions,
        "skipped_lines": captured.skipped_lines,
        "observed": 0,
        "notes": 0,
        "waiting": backlog.size,
        "engine": routes[0].name if routes else "built-in engine",
    }
    archived = f"Archived {counted(captured.messages, 'message')}"
    archived += f" and {counted(captured.actions, 'action')}" if captured.actions else ""
    if not backlog.size:
        news = f"{archived}. " if captured.messages or captured.actions else ""
        return Report(f"{remade}{news}Nothing new to observe.", data, captured.errors)

    from total_recall.memory.observer.notetaker import Notetaker  # loads the engines

    taker = Notetaker(workspace, backlog)
    if estimate := taker.estimate_instead():
        caps = (
            "within the daily caps"
            if taker.can_afford(estimate)
            else "more than the caps leave today, so the rest would wait with built-in notes"
        )
        text = (
            f"Would observe {counted(backlog.size, 'message')} with {taker.engine_name}: "
            f"about {estimate.tokens:,} tokens and ${estimate.usd:.2f}, {caps}."
        )
        return Report(text, data | {"estimate": estimate._asdict()}, captured.errors)
    taker.work(between_batches)
    waiting = backlog.size - taker.observed
    if routes and not (waiting or workspace.dry_run):
        from total_recall.memory.observer.digests import word_endings

        taker.errors += word_endings(workspace)
    data |= {
        "observed": taker.observed,
        "notes": taker.notes,
        "waiting": waiting,
        "engine": taker.engine_name,
    }
    text = (
        f"{remade}{archived}, observed {taker.observed:,} "
        f"and wrote {counted(taker.notes, 'note')} ({taker.engine_name})."
    )
    return Report(
        f"{text} {waiting:,} still waiting." if waiting else text,
        data,
        [*captured.errors, *taker.errors],
    )


def _remake(workspace: Workspace, backlog: Backlog) -> str:
    """Make notes again where that is due. Returns the lines that say so."""
    paths = workspace.paths
    may_be_old = not paths.notes_remade.exists() and (
        backlog.size or "dc:sources" in read_leniently(paths.observations)
    )
    can_catch_up = paths.by_words_alone.exists() and engine_embedder(workspace)
    if workspace.dry_run or not (may_be_old or can_catch_up):
        return ""
    from total_recall.memory.observer.remaking import catch_up, upgrade  # loads the engine

    done = (may_be_old and upgrade(workspace), can_catch_up and catch_up(workspace))
    return "".join(f"{line}\n" for line in done if line)


def learn_from_commands(workspace: Workspace) -> None:
    folder = workspace.paths.state / WAITING
    if folder.is_dir() and any(not name.startswith(".") for name in os.listdir(folder)):
        from total_recall.memory.lessons import learn  # loads the vault

        learn(workspace)
