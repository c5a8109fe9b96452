"""Applies an erasure to the side that has not heard of it: to records, or to this workspace."""

from collections.abc import Sequence
from itertools import chain

from total_recall.forgetting.erase import plan_erasure
from total_recall.forgetting.erasures import births_in, erasures_file, reach_again
from total_recall.forgetting.inventory import Item, items_in
from total_recall.forgetting.reach import Reach
from total_recall.forgetting.scrubber import Scrubber
from total_recall.forgetting.traces import plan_purge, purge_traces
from total_recall.sharing.kinds import KINDS, REFUSALS
from total_recall.sharing.kinds.files import CONFLICTS, DRAFTS
from total_recall.sharing.kinds.notes import first_id
from total_recall.sharing.table import Records
from total_recall.vault.erasing import without_wikilinks
from total_recall.workspace.home import Workspace
from total_recall.workspace.plan import Plan
from total_recall.workspace.records import Record, parse_record, to_jsonl

_LINKS = ("supersedes", "contradicts", "related", "x_sources")


def erase_here(workspace: Workspace, erasures: Sequence[Record]) -> list[str]:
    """Call it at a `standstill`. Returns a message for each file that cannot be reached."""
    entries = [erasure["entry"] for erasure in erasures]
    # A daily note is one item to `recall`, but its lines are what was hashed.
    lines = (item for file in KINDS["file"].read(workspace) for item in _items(workspace, file))
    reach = reach_again(chain(items_in(workspace), lines), births_in(workspace), entries)
    plan = Plan()
    problems = plan_erasure(workspace, plan, reach)
    plan.append_records(erasures_file(workspace), entries)
    plan_purge(workspace, plan)
    workspace.commit(plan)
    purge_traces(workspace)
    return problems


def reach_in(workspace: Workspace, records: Records, erasures: Sequence[Record]) -> Reach:
    items = (item for record in records for item in _items(workspace, record))
    births = {node["id"]: node["front_matter"]["created"] for node in records.of_kind("node")}
    return reach_again(items, births, [erasure["entry"] for erasure in erasures])


def without_erased(workspace: Workspace, records: Records, erasures: Sequence[Record]) -> Records:
    if not erasures:
        return records
    sieve = _Sieve(workspace, reach_in(workspace, records, erasures))
    return Records(filter(None, map(sieve.rest_of, records)))


def _items(workspace: Workspace, record: Record) -> list[Item]:
    return list(KINDS[record["kind"]].items(record, workspace))


class _Sieve:
    """Does to a record what `forget` does to the file that holds it."""

    def __init__(self, workspace: Workspace, reach: Reach) -> None:
        self._workspace = workspace
        self._scrubber = Scrubber(reach)
        self._wording = reach.wording
        self._ids = reach.ids()
        self._nodes = frozenset(reach.ids("node"))

    def rest_of(self, record: Record) -> Record | None:
        kind = record["kind"]
        if kind in ("message", "node", "event", "topic") and record["id"] in self._ids:
            return None
        if kind == "message":
            return record | {"text": self._wording.cut_from(record["text"])}
        if kind == "node":
            return self._node(record)
        if kind in ("note", "file"):
            return self._text(record)
        return record if kind in REFUSALS else self._entry(record)

    def _node(self, record: Record) -> Record:
        values = dict(record["front_matter"])
        for key in values.keys() & _LINKS:
            values[key] = [id for id in values[key] if id not in self._nodes]
        if values.get("superseded_by") in self._nodes:
            del values["superseded_by"]
        body = without_wikilinks(self._nodes, self._scrubber.lines(record["body"])) or ""
        return record | {"front_matter": values, "body": body}

    def _text(self, record: Record) -> Record | None:
        id, text = record["id"], record["text"]
        rest = self._scrubber.lines(text)
        if record["kind"] == "note":
            is_gone = first_id(record) in self._ids or self._scrubber.mentions(
                text.partition("\n")[0]
            )
        elif id.startswith(CONFLICTS):
            is_gone = without_wikilinks(self._nodes, text) != text
        else:
            is_gone = id.startswith(DRAFTS) and rest != text
        return None if is_gone or not rest.strip() else record | {"text": rest}

    def _entry(self, record: Record) -> Record | None:
        rest = parse_record(self._scrubber.records(to_jsonl([record["entry"]])))
        return rest and KINDS[record["kind"]].checked(record | {"entry": rest}, self._workspace)
