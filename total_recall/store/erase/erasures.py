"""What each `forget` erased, as hashes by which another machine finds the same in its own files."""

import math
import re
import secrets
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from functools import lru_cache

from total_recall.core.clock import parse_time, stamp
from total_recall.core.text.display import digest
from total_recall.core.text.redact import storable
from total_recall.core.text.sentences import written_sentences
from total_recall.core.text.terms import stems_in
from total_recall.core.text.values import strings
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import Record, read_json
from total_recall.store.erase.inventory import Inventory
from total_recall.store.erase.reach import FOLDER, Reach, Request
from total_recall.store.kinds.kind import TRACE, Item


def is_synced(workspace: Workspace) -> bool:
    return "address" in read_json(workspace.paths.state / "sync-remote.json")


def record_erasure(workspace: Workspace, plan: Plan, reach: Reach, request: Request) -> None:
    # The hash of one word can be guessed, so it is kept only where another machine needs it.
    travels = is_synced(workspace)
    query = reach.query.stems if travels else set()
    places = {request.session, *request.projects} - {""} if travels else set()
    if not (reach.removed or reach.cut or query or places):
        return
    id, renamed = secrets.token_hex(8), reach.renamed()
    cut = [item for item in reach.cut if item.id not in renamed]
    removed = [*reach.removed, *(item for item in reach.cut if item.id in renamed)]
    record = {
        "id": id,
        "at": stamp(workspace.now()),
        "removed": _all_marks(removed),
        "cut": _all_marks(cut),
        # Statements that go wherever they stand, and sentences that go only from what was cut.
        "phrases": sorted({_sign(_words(storable(one))) for one in reach.copied}),
        "sentences": sorted({_sign(_words(storable(s))) for item in cut for s in reach.lost(item)}),
        "query": sorted(_query_mark(id, stem) for stem in query),
        "places": sorted(map(_mark, places)),
    }
    record |= {"kept": _all_marks(reach.spared)} if reach.spared else {}
    plan.append_records(workspace.paths.erasures, [record])


def reach_again(items: Inventory, entries: Sequence[Record]) -> Reach:
    """What erasures that were made elsewhere reach among these items."""
    erasures = _Erasures(entries)

    def said_at(item: Item) -> float:
        """A note's own time has no seconds."""
        messages = items.sources_of(item, "message") if item.kind == "observation" else []
        return max((message.time for message in messages), default=item.time)

    reach = Reach(items, lambda item: said_at(item) > erasures.latest)
    said = {}
    for item in items:
        if erasures.removes(item) or (erasures.has_places and erasures.covers(item, said_at(item))):
            reach.remove([item])
        elif erasures.has_cut(item):
            reach.erase(item, erasures.cut_from(item))
        if found := erasures.statements_in(item.text):
            time = said_at(item)
            # Of a text with no date, a query takes only what is known to be from before.
            said[item] = [
                one
                for one, until, is_query in found
                if (time or (item.changed if is_query else 0)) <= until
            ]
    return reach.spread(said).spare(erasures.keeps)


class _Erasures:
    """Each hash, with the time up to which it holds."""

    def __init__(self, entries: Sequence[Record]) -> None:
        self._until: dict[str, dict[str, float]] = defaultdict(dict)
        self._queries: list[tuple[str, set[str], float]] = []
        self.latest = 0.0
        for entry in entries:
            moment = parse_time(entry.get("at"))
            until = moment.timestamp() if moment else math.inf
            self.latest = max(self.latest, until)
            for key in ("removed", "cut", "phrases", "sentences", "places", "kept"):
                known = self._until[key]
                known |= {one: max(until, known.get(one, 0)) for one in strings(entry.get(key))}
            if query := set(strings(entry.get("query"))):
                self._queries.append((str(entry.get("id")), query, until))
        self.has_places = bool(self._until["places"])
        self._cut_signs = self._until["phrases"].keys() | self._until["sentences"].keys()

    def removes(self, item: Item) -> bool:
        """Also where this side has only what was made from something erased."""
        removed = self._until["removed"]
        if any(mark in removed for mark in _marks(item)):
            # The same words give a node the same id, also when they are said again.
            return item.kind != "node" or any(item.time <= removed.get(m, -1) for m in _marks(item))
        messages = [id for id in item.sources if id.startswith("m-")]
        is_gone = [_mark(id) in removed for id in messages or item.sources]
        return all(is_gone) if messages else any(is_gone)

    def keeps(self, item: Item) -> bool:
        """Whether the user took it off a list, and no erasure has named it."""
        marks = _marks(item)
        is_named = any(mark in self._until[key] for mark in marks for key in ("removed", "cut"))
        return not is_named and any(mark in self._until["kept"] for mark in marks)

    def covers(self, item: Item, time: float) -> bool:
        """Whether it was in a session or a project when that was forgotten."""
        ends = (
            self._until["places"].get(_mark(place), -1) for place in (item.session, item.project)
        )
        return (time or item.changed) <= max(ends)

    def has_cut(self, item: Item) -> bool:
        return any(mark in self._until["cut"] for mark in _marks(item))

    def cut_from(self, item: Item) -> list[str]:
        """Whole sentences. Failing that, those that hold the words, as another wording may."""
        found = {one: _words(storable(one)) for one in written_sentences(item.text)}
        whole = [one for one in found if _sign(found[one]) in self._cut_signs]
        return whole or [
            one for one in found if not self._cut_signs.isdisjoint(self._runs(found[one]))
        ]

    def statements_in(self, text: str) -> list[tuple[str, float, bool]]:
        """Each sentence that was asked for, until when it goes, and whether by a query."""
        phrases, found = self._until["phrases"], []
        queries = [query for query in self._queries if _has_query(text, *query[:2])]
        for one in written_sentences(text) if phrases or queries else ():
            found += [
                (one, until, True) for id, query, until in queries if _has_query(one, id, query)
            ]
            if until := phrases.get(_sign(_words(one))):
                found.append((one, until, False))
        return found

    def _runs(self, words: list[str]) -> Iterator[str]:
        counts = {sign.partition(":")[0] for sign in self._until["phrases"]}
        for length in map(int, filter(str.isdecimal, counts)):
            yield from (_sign(words[at : at + length]) for at in range(len(words) - length + 1))


def _has_query(text: str, id: str, query: set[str]) -> bool:
    return query <= {_query_mark(id, stem) for stem in stems_in(text)}


@lru_cache(maxsize=200_000)
def _query_mark(erasure: str, stem: str) -> str:
    return digest(erasure, stem, length=10)


def _all_marks(items: Iterable[Item]) -> list[str]:
    return sorted({mark for item in items if not item.is_copy for mark in _marks(item)})


def _marks(item: Item) -> list[str]:
    if item.kind in (TRACE, FOLDER, "heading"):  # they have only a path
        return []
    if item.kind == "node":  # its id alone may name another node on another machine
        born = [stamp(datetime.fromtimestamp(item.time, UTC))] if item.time else []
        return [_mark(item.id, item.project, part) for part in (storable(item.text), *born)]
    # Each machine numbers its own chunks.
    return [_mark(item.id, item.text) if item.id.startswith("CHUNK-") else _mark(item.id)]


def _mark(*parts: str) -> str:
    return digest("erased", *parts, length=20)


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.lower())


def _sign(words: list[str]) -> str:
    return f"{len(words)}:{digest(*words, length=20)}"
