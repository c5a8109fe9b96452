"""Walks from a memory to the messages and events behind it."""

import sqlite3
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from textwrap import indent
from typing import NamedTuple

from total_recall.core import limits
from total_recall.core.errors import BadUsage
from total_recall.core.text.display import as_outside, clip_tokens, one_line, shorten
from total_recall.core.workspace.home import Report, Workspace
from total_recall.core.workspace.records import Record
from total_recall.store.document import Document
from total_recall.store.events.bus import Bus, Event
from total_recall.store.search import index
from total_recall.store.search.conditions import Condition, among, linked, meant_for, select
from total_recall.store.search.display import heading, quoted, who
from total_recall.store.search.index import turns_beside

_TURN_CHARACTERS = 200
_TEXT_TOKENS = 500


class _Step(NamedTuple):
    """One thing on the trail with all that lies behind it, for programs and for people."""

    record: Record
    text: str


def explain_memory(
    workspace: Workspace, id: str, turns: int, audience: Collection[str] | None = None
) -> Report:
    """`turns` is how many to show on each side of a message. `audience` is as in `Filters`."""
    step = index.read(workspace, lambda db: _Trail(workspace, db, turns, audience).start(id))
    return Report(step.text, step.record)


class _Trail:
    def __init__(
        self,
        workspace: Workspace,
        db: sqlite3.Connection,
        turns: int,
        audience: Collection[str] | None,
    ) -> None:
        self._workspace = workspace
        self._db = db
        self._turns = turns
        self._seen: set[str] = set()
        self._hidden = set() if audience is None else _kept_from(db, audience)

    def start(self, written: str) -> _Step:
        bare = written.strip()
        spellings = (bare, bare.lower().removesuffix(".md"))
        id = next((id for id in spellings if self._find(id) or id in self._events), None)
        if id is None:
            raise BadUsage(f"nothing has the id {written!r}; `total-recall recall` shows ids")
        step = self._follow(id, 0)
        step = _with(step, "successors", "Replaced by", [*map(self._plain, self._successors(id))])
        citing = self._select(linked("cites", [id])).values()
        return _with(step, "cited_by", "Cited by", [*map(self._plain, _one_each(citing))])

    def _follow(self, id: str, depth: int) -> _Step:
        found = self._find(id)
        if found is None:
            return self._event(id)
        number, document = found
        if id in self._seen or depth == limits.TRAIL_DEPTH:
            return self._plain(document)
        self._seen.add(id)
        if document.kind == "message":
            return self._with_turns(number, document)
        sources = [self._follow(source, depth + 1) for source in document.sources]
        replaced = _one_each(self._select(linked("replaced by", [id])).values())
        earlier = [self._follow(old.id, depth + 1) for old in replaced if old.id not in self._seen]
        step = _with(self._plain(document), "evidence", "Rests on", sources)
        if not sources and not depth:
            step = step._replace(text=f"{step.text}\n\nIt cites nothing: it was written directly.")
        return _with(step, "predecessors", "Took the place of", earlier)

    def _successors(self, id: str) -> Iterator[Document]:
        seen, found = {id}, self._find(id)
        while found and (newer := found[1].replaced_by) not in seen:
            seen.add(newer)
            if found := self._find(newer):
                yield found[1]

    def _plain(self, document: Document) -> _Step:
        text = f"{heading(self._workspace, document)}\n    {_said(document)}"
        return _Step(document.to_record(), text)

    def _with_turns(self, number: int, message: Document) -> _Step:
        before = turns_beside(self._db, number, range(-self._turns, 0))
        after = turns_beside(self._db, number, range(1, self._turns + 1))
        lines = [
            heading(self._workspace, message),
            *map(self._turn, before),
            f"  > {_said(message)}",
            *map(self._turn, after),
        ]
        around = {
            "before": [turn.to_record() for turn in before],
            "after": [turn.to_record() for turn in after],
        }
        return _Step(message.to_record() | around, "\n".join(lines))

    def _turn(self, message: Document) -> str:
        text = quoted(message, shorten(one_line(message.text), _TURN_CHARACTERS))
        return f"    {one_line(who(self._workspace, message))}: {text}"

    def _event(self, id: str) -> _Step:
        if id.lower().startswith(("http://", "https://")):
            record = {"id": id, "kind": "page", "text": id, "origin": "external"}
            return _Step(record, f"web page · {one_line(id)}")
        event = self._events.get(id)
        if event is None:
            return _Step({"id": id, "kind": "missing"}, f"{one_line(id)} is not in memory")
        when = event.timestamp.astimezone(self._workspace.zone)
        return _Step(
            event.to_record() | {"kind": "event", "text": event.title, "origin": "external"},
            one_line(f"{when:%Y-%m-%d %H:%M} · event ({event.type}) · {event.source} · {id}")
            + f"\n    {as_outside(event.title)}",
        )

    def _find(self, id: str) -> tuple[int, Document] | None:
        """The latest, where an insight was thought twice or a line was copied."""
        found = self._select(among("id", [id]))
        return found.popitem() if found else None

    def _select(self, condition: Condition) -> dict[int, Document]:
        """A node's id is made of its words, so links to a hidden one are hidden too."""
        hidden = self._hidden
        return {
            number: found._replace(
                sources=tuple(id for id in found.sources if id not in hidden),
                replaced_by="" if found.replaced_by in hidden else found.replaced_by,
            )
            for number, found in select(self._db, condition).items()
            if found.id not in hidden
        }

    @cached_property
    def _events(self) -> dict[str, Event]:
        return {event.id: event for event in Bus(self._workspace).all_events()}


def _kept_from(db: sqlite3.Connection, audience: Collection[str]) -> set[str]:
    shown = meant_for(audience)
    rows = db.execute(
        f"SELECT id FROM documents WHERE audience IS NOT NULL AND NOT ({shown.sql})", shown.values
    )
    return {id for (id,) in rows}


def _with(step: _Step, key: str, title: str, more: list[_Step]) -> _Step:
    blocks = [step.text, f"{title}:", *(indent(each.text, "  ") for each in more)]
    record = step.record | {key: [each.record for each in more]}
    return _Step(record, "\n\n".join(blocks) if more else step.text)


def _one_each(documents: Iterable[Document]) -> list[Document]:
    return list({document.id: document for document in documents}.values())


def _said(document: Document) -> str:
    return quoted(document, clip_tokens(one_line(document.text), _TEXT_TOKENS))
