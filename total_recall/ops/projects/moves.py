"""Moves a project's memory to another name, and back.

Each move is a line of a log that travels with `sync`, so that every machine makes it once.
"""

import json
import os
from collections.abc import Callable

from total_recall.core.text.digest import digest
from total_recall.core.text.encoding import read_leniently
from total_recall.core.text.values import strings
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.projects import KnownProjects
from total_recall.core.workspace.records import Record, read_json, read_records
from total_recall.ops.projects.checkouts import new_move, remember_checkouts
from total_recall.store.dream_files import staging
from total_recall.store.search import index

# Takes the id of a session, a note, a proposal or a node, and says whether it moves.
_Chooser = Callable[[str], bool]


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
        _move_messages(workspace, plan, former, current, chooses)
        _move_notes(workspace, plan, former, current, chooses)
        _move_nodes(workspace, plan, former, current, chooses)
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


def _move_messages(
    workspace: Workspace, plan: Plan, former: str, current: str, chooses: _Chooser
) -> None:
    def moved(record: Record) -> Record:
        is_moved = record.get("project") == former and chooses(str(record.get("session")))
        return record | {"project": current} if is_moved else record

    written = json.dumps(former, ensure_ascii=False)
    for path in sorted(workspace.paths.sessions.glob("*.jsonl")):
        records = read_records(path, workspace.warn) if written in read_leniently(path) else []
        if list(map(moved, records)) != records:
            plan.revise_records(path, moved)


def _move_notes(
    workspace: Workspace, plan: Plan, former: str, current: str, chooses: _Chooser
) -> None:
    from total_recall.store.notes.note import split_tags, tag_comment
    from total_recall.store.notes.store import archive_files

    old, new = (
        tag_comment({"project": name})[len("<!--") : -len("-->")] for name in (former, current)
    )

    def moved(line: str) -> str:
        is_moved = old in line and chooses(
            split_tags(line)[1].get("id") or line.partition("<!--")[0]
        )
        return line.replace(old, new) if is_moved else line

    def all_moved(text: str) -> str:
        return "\n".join(map(moved, text.split("\n")))

    paths = workspace.paths
    proposals = staging(paths).glob("*.md")
    for path in (paths.observations, paths.seen_notes, *archive_files(paths), *proposals):
        if old in (text := read_leniently(path)) and all_moved(text) != text:
            plan.edit(path, all_moved)


def _move_nodes(
    workspace: Workspace, plan: Plan, former: str, current: str, chooses: _Chooser
) -> None:
    from total_recall.store.vault.store import Vault
    from total_recall.store.vault.writing import change_node

    for node in Vault(workspace).nodes():
        if node.project == former and chooses(node.id):
            change_node(plan, node, project=current)
