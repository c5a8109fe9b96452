"""Lists past sessions, shows one, and finds those that changed a file."""

import os
import shlex
import sqlite3
import sys
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from textwrap import indent

from total_recall.agents.hosts import RESUMES
from total_recall.context.hooks.telling import told_file
from total_recall.context.recent import in_brief, in_detail
from total_recall.core.clock import stamp
from total_recall.core.errors import BadUsage
from total_recall.core.text.display import one_line
from total_recall.core.workspace.home import Report, Workspace
from total_recall.core.workspace.projects import checkout_of
from total_recall.core.workspace.records import Record, read_records
from total_recall.store.actions import path_in_project
from total_recall.store.digests import Digest, Key, digest_of, latest_sessions
from total_recall.store.document import Document, Filters
from total_recall.store.search import index
from total_recall.store.search.conditions import Condition, allowed_by, select, sql_text
from total_recall.store.search.display import heading, in_short, who
from total_recall.store.search.index import exchange_around

_TURN_CHARACTERS = 600
_ACTION_CHARACTERS = 200


def list_sessions(workspace: Workspace, filters: Filters, limit: int, branch: str = "") -> Report:
    wanted = allowed_by(filters._replace(project=None))
    if filters.project is not None:
        wanted &= Condition("project = ?", [sql_text(filters.project)])
    if branch:
        wanted &= Condition("branch = ?", [sql_text(branch)])

    def find(db: sqlite3.Connection) -> list[Digest]:
        digests = (digest_of(db, key) for key, _ in latest_sessions(db, wanted))
        return list(islice(filter(None, digests), min(limit, sys.maxsize)))

    digests = index.read(workspace, find)
    lines = (in_brief(digest, workspace) for digest in digests)
    return Report("\n".join(lines) or "No session found.", list(map(_record, digests)))


def show_session(
    workspace: Workspace, id: str, *, turns: int | None = None, with_told: bool = True
) -> Report:
    """`id` is a session's, a unique start or end of that, or the id of one of its messages.

    With `turns`, only so many of its last messages and actions are shown. What it was told may
    hold nodes that are kept for its agent alone.
    """

    def find(db: sqlite3.Connection) -> tuple[Digest, list[Document]]:
        key = key_of(db, id.strip())
        messages = list(select(db, key.condition() & Condition("kind = 'message'")).values())
        return digest_of(db, key) or Digest(key, messages), messages

    digest, messages = index.read(workspace, find)
    messages = messages if turns is None else messages[len(messages) - min(turns, len(messages)) :]
    resume, told = resume_command(digest.key), told_to(workspace, digest.key) if with_told else []
    blocks = [
        "\n".join(in_detail(digest, workspace)),
        resume and f"Resume it with: {resume}",
        "\n".join(["Conversation", *(_line(workspace, message) for message in messages)]),
        *(f"Told at {one['timestamp']}\n{indent(_unwrapped(one['text']), '  ')}" for one in told),
    ]
    details = {"resume": resume, "told": told, "messages": [one.to_record() for one in messages]}
    return Report("\n\n".join(filter(None, blocks)), _record(digest) | details)


def resume_command(key: Key) -> str | None:
    return RESUMES[key.host].format(shlex.quote(key.session)) if key.host in RESUMES else None


def told_to(workspace: Workspace, key: Key) -> list[Record]:
    return [
        {"timestamp": stamp(datetime.fromtimestamp(one["time"], UTC)), "text": one["text"]}
        for one in read_records(Path(told_file(str(workspace.paths.told), key.host, key.session)))
    ]


def file_history(
    workspace: Workspace, path: str, folder: str, filters: Filters, limit: int
) -> Report:
    """Each request that changed a file, the newest first. A path may be the end of a longer one."""
    whole = os.path.normpath(os.path.join(folder, os.path.expanduser(path)))
    is_there = os.path.exists(whole) or os.path.isabs(path)
    name = sql_text(path_in_project(whole, checkout_of(whole) or folder) if is_there else path)
    wanted = allowed_by(filters) & Condition("act = 'edit'")
    wanted &= Condition("text = ? OR substr(text, -?) = ?", [name, len(name) + 1, f"/{name}"])

    def find(db: sqlite3.Connection) -> list[tuple[Document, Document | None, Document | None]]:
        edits = list(select(db, wanted).items())[::-1][:limit]
        return [(edit, *exchange_around(db, number)) for number, edit in edits]

    blocks, data = [], []
    for edit, request, answer in index.read(workspace, find):
        parts = {"Asked": request, "Ended": answer}
        lines = [f"    {what}: {in_short(one, 300)}" for what, one in parts.items() if one]
        blocks.append("\n".join([heading(workspace, edit), f"    {one_line(edit.text)}", *lines]))
        around = {what.lower(): one and one.to_record() for what, one in parts.items()}
        data.append(edit.to_record() | around)
    return Report("\n\n".join(blocks) or f"No session is known to have changed {name}.", data)


def key_of(db: sqlite3.Connection, id: str) -> Key:
    query = "SELECT DISTINCT host, session, project FROM documents WHERE kind = 'message' AND "
    ways = ("(session = :id OR id = :id)", ":id IN (substr(session, 1, :n), substr(session, -:n))")
    for way in ways if id else ():
        keys = [Key(*row) for row in db.execute(query + way, {"id": sql_text(id), "n": len(id)})]
        if len({key[:2] for key in keys}) > 1:
            raise BadUsage(f"{id!r} fits several sessions; give more of it, or a message's id")
        if keys:
            return keys[0]
    raise BadUsage(f"no session has the id {id!r}; see `total-recall sessions`")


def _line(workspace: Workspace, message: Document) -> str:
    text = in_short(message, _ACTION_CHARACTERS if message.act else _TURN_CHARACTERS)
    mark = "" if message.status == "active" else f" [{message.status}]"
    return f"  {one_line(who(workspace, message))}{mark}: {text}"


def _unwrapped(text: str) -> str:
    return "\n".join(text.splitlines()[1:-1])


def _record(digest: Digest) -> Record:
    return digest.key._asdict() | {
        "started": stamp(datetime.fromtimestamp(digest.started, UTC)),
        "ended": stamp(datetime.fromtimestamp(digest.ended, UTC)),
        "branch": digest.branch,
        "title": digest.title,
        "asked": [in_short(one, _TURN_CHARACTERS) for one in digest.asked],
        "outcome": [in_short(one, _TURN_CHARACTERS) for one in digest.outcome],
        "open": digest.open_items,
        "files": digest.files,
        "commits": digest.commits,
        "pull_requests": digest.pull_requests,
    }
