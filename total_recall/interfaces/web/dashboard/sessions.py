"""Sessions: what each one did and was told, and what the next one will be told."""

import os
import re
import sqlite3
from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from fastapi import APIRouter
from starlette.responses import Response

from total_recall.context.instructions.selection import statement
from total_recall.context.recent import ending_of
from total_recall.context.session import build_context
from total_recall.core.clock import parse_time
from total_recall.core.errors import BadUsage
from total_recall.core.text.display import one_line
from total_recall.core.workspace.home import Workspace
from total_recall.interfaces.web.dashboard.memory import conversation_page, project_labels
from total_recall.interfaces.web.dashboard.pages import Page, ThisVisit
from total_recall.interfaces.web.site import Gone
from total_recall.ops.sessions import key_of, resume_command, told_to
from total_recall.store.database import IS_TURN
from total_recall.store.digests import Digest, digest_of, latest_sessions
from total_recall.store.document import Document
from total_recall.store.notes.note import split_speaker
from total_recall.store.search import index
from total_recall.store.search.conditions import Condition, select, sql_text
from total_recall.store.vault.store import Vault

router = APIRouter(prefix="/sessions")

_SESSIONS = 20
# A long memory is told only up to some length, so it is known again by its start.
_KNOWN_BY = 200


class Line(NamedTuple):
    """One line of what a session is told."""

    heading: str
    text: str
    # The note or node that it tells, or else the session that it tells of.
    memory: Document | None
    session: str


class Telling(NamedTuple):
    at: datetime | None
    lines: list[Line]


def _tellings(workspace: Workspace, project: str, told: list[tuple[object, str]]) -> list[Telling]:
    memories = _memories_by_words(workspace, project) if told else {}
    return [Telling(parse_time(at), list(_lines(text, memories))) for at, text in told]


def _memories_by_words(workspace: Workspace, project: str) -> dict[str, Document]:
    """The memory behind a line is found by its words, since agents are told no ids."""
    here = Condition("kind IN ('observation', 'node') AND project IN ('', ?)", [sql_text(project)])
    found = index.read(workspace, lambda db: list(select(db, here).values()), quiet=True)
    statements = {node.id: statement(node) for node in Vault(workspace).nodes()}
    # Of several that say the same, an agent is told the node, or one that is in force.
    found.sort(key=lambda one: (one.status == "active", one.kind == "node"))
    return {
        one_line(statements.get(one.id) or split_speaker(one.text)[1])[:_KNOWN_BY]: one
        for one in found
    }


def _lines(told: str, memories: dict[str, Document]) -> Iterator[Line]:
    """An indented line belongs to the one before it."""
    heading = ""
    for line in re.split(r"\n(?! )", told):
        if line.startswith("## "):
            heading = line[3:]
        elif heading and line.strip() and not line.startswith("</"):
            text = line.removeprefix("- ").replace("\n  ", "\n").strip()
            session = "".join(re.findall(r"\(session (\S+?)\)", text)[:1])
            yield Line(heading, text, None if session else _memory_in(text, memories), session)


def _memory_in(line: str, memories: dict[str, Document]) -> Document | None:
    """A few words in a long line are there by chance."""
    words = max((words for words in memories if words in line), key=len, default="")
    return memories[words] if 4 * len(words) > min(len(line), _KNOWN_BY) else None


@router.get("")
def sessions(visit: ThisVisit, project: str = "") -> Response:
    workspace = visit.workspace
    wanted = Condition("project = ?", [sql_text(project)]) if project else Condition("1")

    def read(db: sqlite3.Connection) -> Page:
        def fetch(start: int) -> list[Digest]:
            keys = islice(latest_sessions(db, wanted), start, start + _SESSIONS)
            return list(filter(None, (digest_of(db, key) for key, _ in keys)))

        query = f"""SELECT count(*) FROM (
            SELECT DISTINCT session, host, project FROM documents WHERE {IS_TURN} AND {wanted.sql}
        )"""
        return visit.fetched(db.execute(query, wanted.values).fetchone()[0], _SESSIONS, fetch)

    page = index.read(workspace, read)
    return visit.show(
        "sessions",
        page=page,
        endings=[ending_of(digest, workspace) for digest in page.rows],
        project=project,
        projects=project_labels(workspace, project),
    )


@router.get("/one")
def session(visit: ThisVisit, id: str) -> Response:
    workspace = visit.workspace

    def read(db: sqlite3.Connection) -> tuple[Digest | None, Page]:
        key = key_of(db, id)
        return digest_of(db, key), conversation_page(visit, db, key)

    try:
        digest, page = index.read(workspace, read)
    except BadUsage:
        raise Gone("That session is no longer in memory.") from None
    if digest is None:  # all of it was taken back
        raise Gone("Nothing is left of that session.")
    told = [(one["timestamp"], one["text"]) for one in told_to(workspace, digest.key)]
    return visit.show(
        "session",
        digest=digest,
        page=page,
        resume=resume_command(digest.key),
        tellings=_tellings(workspace, digest.key.project, told),
    )


@router.get("/next")
def next_session(visit: ThisVisit, project: str = "") -> Response:
    workspace = visit.workspace
    checkouts = workspace.known_projects().checkouts
    folders = [project, *(folder for folder, one in checkouts.items() if one["project"] == project)]
    folder = next((Path(one) for one in folders if project and os.path.isdir(one)), None)
    context = build_context(workspace, project, folder=folder)
    return visit.show(
        "next",
        tellings=_tellings(workspace, project, [(None, context.text)] if context.text else []),
        tokens=context.data["tokens"],
        project=project,
        projects=project_labels(workspace, project),
    )
