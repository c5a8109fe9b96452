"""One searchable thing, whichever file it came from, and the filters that choose among them."""

from collections.abc import Collection
from datetime import UTC, datetime
from typing import Literal, NamedTuple, get_args

from total_recall.core.clock import stamp
from total_recall.core.origin import Origin
from total_recall.core.workspace.projects import GLOBAL
from total_recall.core.workspace.records import Record

Kind = Literal["message", "observation", "node", "insight", "daily-note"]
Mode = Literal["keyword", "hybrid", "deep"]
KINDS: tuple[Kind, ...] = get_args(Kind)
MODES: tuple[Mode, ...] = get_args(Mode)

USUAL_IMPORTANCE = 5.0
# The types of message that are turns of a conversation.
DIALOGUE = ("", "question")


class Document(NamedTuple):
    id: str
    kind: Kind
    text: str
    file: str  # as `Layout.show` gives it
    time: int | None = None  # when it was said or written, in epoch seconds
    origin: Origin = "agent"
    project: str = GLOBAL
    importance: float = USUAL_IMPORTANCE  # from 0 to 10
    # A message's role, an observation's type, a node's category or an insight's thread.
    type: str = ""
    tags: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()  # the ids that it cites
    status: str = "active"  # or superseded, merged, draft, deprecated, remade or rewound
    replaced_by: str = ""  # if it is superseded or merged, or is active and may be outdated
    # Whom a node is kept for, as in ("agent=ada", "team=web").
    audience: tuple[str, ...] = ()
    # Only messages have these.
    speaker: str = ""
    host: str = ""
    session: str = ""
    message_id: str = ""
    line: int = 0
    act: str = ""  # a message's type, such as "command"
    branch: str = ""

    @property
    def timestamp(self) -> datetime | None:
        return None if self.time is None else datetime.fromtimestamp(self.time, UTC)

    def to_record(self) -> Record:
        record = {
            "id": self.id,
            "kind": self.kind,
            "text": self.text,
            "timestamp": self.timestamp and stamp(self.timestamp),
            "origin": self.origin,
            "project": self.project,
            "file": self.file,
        }
        if self.kind == "message":
            details: Record = {
                "message_id": self.message_id,
                "role": self.type,
                "speaker": self.speaker,
                "host": self.host,
                "session": self.session,
                "type": self.act or "dialogue",
                "branch": self.branch,
            }
        else:
            details = {"type": self.type, "tags": list(self.tags), "sources": list(self.sources)}
        return record | details | {"status": self.status, "replaced_by": self.replaced_by or None}


class Filters(NamedTuple):
    """Whatever is left out holds nothing back."""

    kinds: Collection[Kind] = ()
    project: str | None = None  # this project and global memory
    host: str = ""  # said in this host, or citing something that was
    tags: Collection[str] = ()  # all of them
    since: datetime | None = None
    until: datetime | None = None  # not included
    # Who is asking, as in ("agent=ada",). Leaves out the nodes that are kept for somebody else.
    audience: Collection[str] | None = None
    # Only what was dropped, which is otherwise left out.
    dropped: bool = False


class Hit(NamedTuple):
    document: Document
    # Comparable only among the results of one query.
    score: float
    snippet: str
    # Where the query's words stand in the snippet.
    highlights: tuple[tuple[int, int], ...]
    # What a message answers: the user's request, or the agent's question.
    request: Document | None = None
    # Nothing in memory matches the query well.
    is_weak: bool = False

    def to_record(self) -> Record:
        return self.document.to_record() | {
            "score": round(self.score, 4),
            "snippet": self.snippet,
            "highlights": self.highlights,
            "request": self.request and self.request.id,
            "weak": self.is_weak,
        }
