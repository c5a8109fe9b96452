"""Applies an erasure to the side that has not heard of it: to records, or to this workspace."""

from collections.abc import Iterator, Sequence
from functools import partial

from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import Record
from total_recall.ops.forget.erase import everything_in, plan_erasure
from total_recall.ops.forget.traces import plan_purge, purge_traces
from total_recall.store.erase.erasures import reach_again
from total_recall.store.erase.inventory import Inventory
from total_recall.store.erase.places import collect, walk_record
from total_recall.store.erase.reach import Reach
from total_recall.store.kinds import kind_named
from total_recall.store.kinds.walk import Item, Walk
from total_recall.store.record_table import Records


def erase_here(workspace: Workspace, erasures: Sequence[Record]) -> list[str]:
    """Call it at a `standstill`. Returns a message for each file that cannot be reached."""
    entries = [erasure["entry"] for erasure in erasures]
    plan = Plan()
    problems = plan_erasure(workspace, plan, reach_again(everything_in(workspace), entries))
    plan.append_records(workspace.paths.erasures, entries)
    plan_purge(workspace, plan)
    workspace.commit(plan)
    purge_traces(workspace)
    return problems


def reach_in(workspace: Workspace, records: Records, erasures: Sequence[Record]) -> Reach:
    def items() -> Iterator[Item]:
        for record in records:
            found: list[Item] = []
            walk_record(Walk(workspace, partial(collect, found), record["id"]), record)
            yield from found

    return reach_again(Inventory(items()), [erasure["entry"] for erasure in erasures])


def without_erased(workspace: Workspace, records: Records, erasures: Sequence[Record]) -> Records:
    """Do to the records what `forget` does to the files that hold them."""
    if not erasures:
        return records
    reach = reach_in(workspace, records, erasures)
    nodes = reach.ids("node") | reach.renamed()

    def rest_of(record: Record) -> Record | None:
        if record["kind"] == "node" and record["id"] in nodes:
            return None  # one that is renamed comes from the machine that has its file
        rest = walk_record(Walk(workspace, reach.rest_of, record["id"], nodes), record)
        return (
            rest
            if not rest or rest == record
            else kind_named(record["kind"]).checked(rest, workspace)
        )

    return Records(filter(None, map(rest_of, records)))
