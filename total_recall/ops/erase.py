"""Carries out an erasure, whether it was asked for here or on another machine.

It reaches the copies in the wiki and the code graph, but never the user's own files.
"""

import json
import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from pathlib import Path

from total_recall.codebase.graph.tables import code_tree
from total_recall.codebase.tree import Tree
from total_recall.codebase.wiki_tables import PAGES, forgotten_file, merge_terms, text_of, wiki_tree
from total_recall.context.instructions.updating import strip_nodes
from total_recall.core.text.display import digest
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import Record
from total_recall.ops.following import plan_purge, purge_traces
from total_recall.store.erase.copies import erase_mentions, team_items, withdraw_from_teams
from total_recall.store.erase.erasures import reach_again
from total_recall.store.erase.inventory import Inventory
from total_recall.store.erase.places import collect, inventory_of, plan_edits, walk_record
from total_recall.store.erase.reach import FOLDER, Reach
from total_recall.store.export_format import Records
from total_recall.store.kinds import kind_named
from total_recall.store.kinds.kind import Item, Walk
from total_recall.store.messages import Archive


def indexed_items(workspace: Workspace) -> Iterator[Item]:
    """A page can lose sentences. A project's folders leave the wiki and the code graph whole."""
    rows = wiki_tree(workspace).database.read(lambda db: db.execute(PAGES).fetchall())
    for id, body, front_matter, _, path, *_ in rows:
        changed = os.path.getmtime(path) if os.path.exists(path) else 0
        yield Item(id, "page", text_of(json.loads(front_matter), body), changed=changed)
    known = workspace.known_projects()
    yield from (
        Item(root, FOLDER, "", project=known.project_of(root)) for root in indexed_roots(workspace)
    )


def indexed_roots(workspace: Workspace) -> set[str]:
    return {root for tree in _trees(workspace) for root in tree.roots()}


def drop_folders(workspace: Workspace, roots: Collection[str]) -> None:
    for tree in _trees(workspace):
        for root in set(tree.roots()).intersection(roots):
            tree.drop(root)
            if tree.kind.name == "wiki":
                tree.database.write(merge_terms)


def _trees(workspace: Workspace) -> list[Tree]:
    return [wiki_tree(workspace), code_tree(workspace)]


def keep_out_of_wiki(workspace: Workspace, plan: Plan, lost: Mapping[str, Iterable[str]]) -> None:
    """The sentences stay out when their page is read again. `purge_wiki` takes them out now."""
    lines = (f"{id} {digest(sentence)}\n" for id in lost for sentence in lost[id])
    plan.append(forgotten_file(workspace), "".join(lines))


def everything_in(workspace: Workspace) -> Inventory:
    return inventory_of(workspace, chain(team_items(workspace), indexed_items(workspace)))


def plan_erasure(workspace: Workspace, plan: Plan, reach: Reach) -> list[str]:
    """Returns a message for each file outside the workspace that cannot be reached."""
    touched = [item for item in (*reach.removed, *reach.cut) if not item.is_copy]
    nodes = {item.id for item in touched if item.kind == "node"}
    rests = {
        item.id: rest for item in touched if item.kind == "node" and (rest := reach.rest_of(item))
    }
    plan_edits(workspace, plan, reach)
    problems = strip_nodes(workspace, plan, nodes, rests)
    problems += withdraw_from_teams(workspace, plan, nodes, reach.ids("shared node"))
    erase_mentions(workspace, plan, reach.ids("node") | reach.renamed())
    keep_out_of_wiki(workspace, plan, {p.id: reach.lost(p) for p in touched if p.kind == "page"})
    Archive(workspace).keep_out(
        plan, reach.ids("message") | {id for id in reach.ids("observation") if id.startswith("o-")}
    )
    # Or the next night would sum the same notes up again.
    summaries = (item for item in touched if item.type == "chunk" and item.id in reach.named)
    summed = (id for item in summaries for id in item.sources)
    plan.append(workspace.paths.summarised, "".join(f"{id}\n" for id in summed))
    return problems


def clone_folder(workspace: Workspace) -> Path:
    """Git's objects cannot be edited, so `sync` fetches them anew after an erasure."""
    return workspace.paths.derived / "sync-clone"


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
