"""Moves a project's memory to another name, and back.

Each move is a line of a log that travels with `sync`, so that every machine makes it once.
"""

import os

from total_recall.core.text.digest import digest
from total_recall.core.text.values import strings
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.projects import KnownProjects
from total_recall.core.workspace.records import Record, read_json, read_records
from total_recall.ops.projects.checkouts import new_move, remember_checkouts
from total_recall.store.kinds import ALL_KINDS, kind_named
from total_recall.store.search import index


def follow_moves(workspace: Workspace) -> None:
    """Look at every known repository again, and make the moves that are due."""
    if workspace.dry_run:
        return
    query = "SELECT DISTINCT project FROM documents WHERE project GLOB '/*'"
    rows = index.read(workspace, lambda db: db.execute(query).fetchall(), quiet=True)
    folders = [folder for (folder,) in rows]
    remember_checkouts(
        workspace, {*workspace.visited, *workspace.known_projects().checkouts, *folders}
    )
    done = read_json(workspace.paths.checkouts).get("moves", ())
    for move in read_records(workspace.paths.moves, workspace.warn):
        if move.get("id") not in done:
            make_move(workspace, move)
    known = workspace.known_projects()
    judged = {move.get("from") for move in read_records(workspace.paths.moves, workspace.warn)}
    # What was filed under a folder while its repository had no remote, or could not be seen.
    for folder in set(folders) - judged:
        is_lost = folder in known.checkouts and not os.path.exists(folder)
        is_checkout = is_lost or folder in known.worktrees or os.path.exists(f"{folder}/.git")
        if is_checkout and (project := known.project_of(folder)) != folder:
            make_move(workspace, new_move(workspace, folder, project))


def make_move(workspace: Workspace, move: Record) -> int:
    """Returns how many sessions, notes and nodes have moved. The log keeps their hashes."""
    from total_recall.sharing.exchange import at_rest
    from total_recall.store.kinds.kind import Move

    former, current, plan = str(move.get("from")), str(move.get("to")), Plan()
    only, moved = set(strings(move.get("moved"))), set[str]()

    def chooses(id: str) -> bool:
        is_chosen = "undoes" not in move or digest(id) in only
        moved.update([digest(id)] * is_chosen)
        return is_chosen

    with at_rest(workspace), workspace.lock("checkouts"):
        saved = read_json(workspace.paths.checkouts)
        if move.get("id") in saved.get("moves", ()):
            return 0
        for kind in map(kind_named, ALL_KINDS):
            kind.move(workspace, plan, Move(former, current, chooses))
        known = KnownProjects(saved)
        _move_checkouts(known, move)
        done = [*saved.get("moves", ()), move.get("id")]
        plan.write_json(workspace.paths.checkouts, vars(known) | {"moves": done})
        if "moved" not in move:
            path = workspace.paths.moves
            plan.revise_records(path, lambda old: None if old.get("id") == move.get("id") else old)
            plan.append_records(path, [move | {"moved": sorted(moved)}])
        elif move not in read_records(workspace.paths.moves, workspace.warn):
            plan.append_records(workspace.paths.moves, [move])
        workspace.commit(plan)
    workspace.log(f"the memory of {former} now belongs to {current}")
    return len(moved)


def _move_checkouts(known: KnownProjects, move: Record) -> None:
    """A later clone under the old name is a project of its own, unless the user joined them."""
    former, current, is_undoing = str(move.get("from")), str(move.get("to")), "undoes" in move
    for folder, one in known.checkouts.items():
        if digest(folder) in strings(move.get("stay")):
            continue
        if one["project"] == former and (not is_undoing or current in (one["name"], folder)):
            one["project"] = current
    known.joined.pop(current, None)
    if not is_undoing:
        known.joined = {name: current if to == former else to for name, to in known.joined.items()}
        known.joined |= {former: current} if move.get("by_hand") else {}
