"""Notices when a repository goes by another name, and moves its memory there, or back.

Each move is a line of a log that travels with `sync`, so that every machine makes it once.
"""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from total_recall.core.clock import stamp
from total_recall.core.errors import Failure
from total_recall.core.text.display import digest
from total_recall.core.text.values import strings
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.projects import Checkout, KnownProjects, without_ssh_alias
from total_recall.core.workspace.records import Record, read_json, read_records
from total_recall.store.kinds import ALL_KINDS, kind_named
from total_recall.store.search import index

_GIT_SECONDS = 5
# A root commit that git cannot tell, and is not asked for again.
_UNKNOWN = "?"


def remember_checkouts(workspace: Workspace, folders: Iterable[str]) -> None:
    """A project that has a new name keeps its old one until `follow_moves` has moved its memory."""
    folders = [os.path.realpath(one) for one in folders if os.path.isabs(one) and "\0" not in one]
    if workspace.dry_run or not folders:
        return
    with workspace.lock("checkouts"):
        saved = read_json(workspace.paths.checkouts)
        before, known, plan = json.dumps(saved), KnownProjects(saved), Plan()
        while workspace.lost_remotes:
            folder, name = workspace.lost_remotes.popitem()
            project = known.project_named(name)
            known.checkouts[folder] = {"project": project, "name": name, "stamp": "", "root": ""}
        for checkout in _checkouts(known, folders):
            by = digest(checkout.folder)
            moves = [
                new_move(workspace, former, current, by=by, stay=stay)
                for former, current, stay in _see(known, checkout)
            ]
            plan.append_records(workspace.paths.moves, moves)
            known.worktrees |= dict.fromkeys(_worktrees(checkout), checkout.folder)
        if known.checkouts and json.dumps(saved | vars(known)) != before:
            plan.write_json(workspace.paths.checkouts, saved | vars(known))
            workspace.commit(plan)


def new_move(workspace: Workspace, former: str, current: str, **more: object) -> Record:
    return {
        "id": os.urandom(8).hex(),
        "at": stamp(workspace.now()),
        "from": former,
        "to": current,
    } | more


def _checkouts(known: KnownProjects, folders: Iterable[str]) -> list[Checkout]:
    found = {}
    for folder in sorted(folders):
        with suppress(OSError):
            if checkout := known.checkout_at(folder):
                found[checkout.folder] = checkout
    return list(found.values())


def _see(known: KnownProjects, found: Checkout) -> Iterator[tuple[str, str, list[str]]]:
    """Record a checkout. Yields each move that it calls for, with the clones that stay behind."""
    seen = known.checkouts.get(found.folder)
    if seen and (seen["name"], seen["stamp"]) == (found.name, found.stamp):
        if not seen["root"] and os.path.exists(f"{found.git}/logs/HEAD"):  # its first commit
            seen["root"] = _root_commit(found) or _UNKNOWN
        return
    root, filed_under = _root_commit(found), known.project_of(found.folder)
    same = [
        one
        for folder, one in known.checkouts.items()
        if _is_same(found, root, folder, one) and not known.has_left(folder, found)
    ]
    former = seen if seen in same else next(iter(same), None)
    project = wanted = former["project"] if former else filed_under
    real = without_ssh_alias(found.name)
    name = former["name"] if former else found.name
    is_joined = project not in (name, without_ssh_alias(name))
    # A remote is a better name than a folder, and a real host than an alias.
    if not is_joined and _rank(real) >= _rank(project):
        wanted = real
    known.checkouts[found.folder] = {
        "project": project,
        "name": found.name,
        "stamp": found.stamp,
        "root": root,
    }
    # With another owner and another name, it may be new work that began from a template.
    is_renamed = not set(name.split("/")[1:]).isdisjoint(real.split("/")[1:])
    stay = [] if is_renamed else [digest(folder) for folder in known.living_clones(name)]
    yield from (
        (one, wanted, stay) for one in dict.fromkeys((project, filed_under)) if one != wanted
    )


def _is_same(found: Checkout, root: str, folder: str, seen: dict[str, str]) -> bool:
    """One root commit is not enough: two clients' projects may start from the same template."""
    if found.stamp and found.stamp == seen["stamp"]:
        return True
    if not root or root != seen["root"]:
        return False
    if seen["name"] == folder:  # it had no remote
        return folder == found.folder or (found.name == found.folder and not os.path.exists(folder))
    return seen["name"].partition("/")[2] == found.name.partition("/")[2]


def _rank(name: str) -> int:
    host = name.partition("/")[0]
    return bool(host) + (host.rpartition(".")[2].isalpha() and "." in host)


def _root_commit(checkout: Checkout) -> str:
    """Empty before the first commit, and without git."""
    from total_recall.core.outside.programs import run_git  # only a new repository needs it

    arguments = (
        f"--git-dir={checkout.git}",
        "rev-list",
        "--max-parents=0",
        "--first-parent",
        "HEAD",
    )
    try:
        return run_git(*arguments, folder=Path(os.sep), seconds=_GIT_SECONDS).strip()
    except (Failure, OSError):
        return ""


def _worktrees(checkout: Checkout) -> Iterator[str]:
    """Git forgets a worktree that is removed, perhaps before its sessions are read."""
    for link in Path(checkout.git, "worktrees").glob("*/gitdir"):
        with suppress(OSError, ValueError):
            yield os.path.dirname(os.path.realpath(link.parent / link.read_text().strip()))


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
