"""Copies what is new in the hosts' transcripts into the archive, and queues it to be observed."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.progress import progress
from total_recall.store.capture.sources import (
    Cursors,
    Sources,
    absolute,
    given_files,
    in_reading_order,
    stored_files,
)
from total_recall.store.messages.message import Message


class Captured(NamedTuple):
    files: int  # those that were read in this run
    messages: int  # those that are new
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
    files = dict.fromkeys(again) | files
    cursors = Cursors(workspace)
    if not (again or cursors.unread(files) or cursors.gone(files)):
        return Captured(0, 0, 0, errors, [])

    from total_recall.memory.observer.intake import Intake  # an idle run needs none of it

    with workspace.lock("archive"):
        cursors = Cursors(workspace)  # another process may have moved them while we waited
        cursors.drop([*again, *cursors.gone(files)])
        unread = cursors.unread(files)
        intake = Intake(workspace, cursors, named={absolute(path) for path in (*paths, *reread)})
        with progress("Reading transcripts", len(unread)) as advance:
            for path in in_reading_order(unread):
                intake.read(path, unread[path], files[path])
                advance(1)
        intake.finish()
    return Captured(
        intake.files, intake.messages, intake.skipped_lines, errors + intake.errors, intake.unsaved
    )


def unread_files(workspace: Workspace) -> int:
    """How many transcripts in the hosts' stores have changed since they were read."""
    return len(Cursors(workspace).unread(stored_files(workspace).files))
