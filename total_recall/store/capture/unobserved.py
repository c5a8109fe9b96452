"""The end of the latest session, if the observer has not come to it yet. Changes nothing."""

import contextlib
import os
import sqlite3
from collections.abc import Collection, Iterator

from total_recall.agents.transcripts.transcript import Transcript
from total_recall.core.errors import Failure
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.privacy import Projects
from total_recall.store.capture.screening import messages_of
from total_recall.store.capture.sources import Cursors, stored_files
from total_recall.store.messages.archive import Archive
from total_recall.store.messages.message import Message

# Right after the install everything is unread, and a new session cannot wait for all of it.
_LATEST_FILES = 5
_LATEST_QUEUED = 500


def unobserved_messages(workspace: Workspace) -> list[Message]:
    """The latest of them, from old to new."""
    # A rewritten transcript repeats what is archived or forgotten. The plan is never applied.
    found = [*_queued(workspace), *Archive(workspace).add(Plan(), _unread(workspace))]
    return sorted(found, key=lambda each: each.timestamp)


def last_session(unobserved: list[Message], projects: Collection[str]) -> list[Message]:
    messages = [each for each in unobserved if each.project in projects]
    return [
        each
        for each in messages
        if (each.host, each.session) == (messages[-1].host, messages[-1].session)
    ]


def _queued(workspace: Workspace) -> Iterator[Message]:
    archive = Archive(workspace)
    for day in archive.queued_days()[:2]:
        yield from archive.read(day, archive.queued(day)[-_LATEST_QUEUED:])


def _unread(workspace: Workspace) -> Iterator[Message]:
    hosts, cursors = stored_files(workspace).files, Cursors(workspace)
    for path in sorted(cursors.unread(hosts), key=_modified)[-_LATEST_FILES:]:
        # The observer reports a transcript that cannot be read.
        with (
            contextlib.suppress(OSError, ValueError, Failure, sqlite3.Error),
            Transcript(workspace, path, cursors.state(path)) as transcript,
        ):
            if host := hosts[path]:
                yield from messages_of(transcript, host, Projects(workspace))


def _modified(path: str) -> float:
    return max(
        (os.path.getmtime(name) for name in (path, f"{path}-wal") if os.path.exists(name)),
        default=0,
    )
