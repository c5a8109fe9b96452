"""`projects`: what the user says of projects where it cannot be known."""

import os
from collections import Counter, defaultdict
from pathlib import Path

from total_recall.core.errors import BadUsage
from total_recall.core.text.display import counted, digest
from total_recall.core.workspace.home import Report, Workspace
from total_recall.core.workspace.projects import as_folder, name_of
from total_recall.core.workspace.records import read_records
from total_recall.ops.erase import indexed_roots
from total_recall.ops.moves import follow_moves, make_move, new_move, remember_checkouts
from total_recall.store.search import index

# How deep below a folder its repositories are looked for.
_DEPTH = 4


def list_projects(workspace: Workspace) -> Report:
    sizes, folders = _sizes(workspace), defaultdict(list)
    for folder, one in workspace.known_projects().checkouts.items():
        folders[one["project"]].append(folder)
    lines = [
        line
        for name, size in sizes.most_common()
        for line in (
            f"{name}  {counted(size, 'memory', 'memories')}",
            *(
                f"  {one}{' (gone)' * (not os.path.isdir(one))}"
                for one in folders[name]
                if one != name
            ),
        )
    ]
    data = [
        {"project": name, "memories": size, "folders": folders[name]}
        for name, size in sizes.most_common()
    ]
    return Report("\n".join(lines) or "No project has any memory yet.", data)


def join_projects(workspace: Workspace, one: str, other: str) -> Report:
    workspace.visited |= {as_folder(one), as_folder(other)}
    follow_moves(workspace)
    former, current = _existing(workspace, one), _existing(workspace, other)
    if former == current:
        return Report(f"Both are {current} already.", {"project": current, "moved": 0})
    moved = make_move(workspace, new_move(workspace, former, current, by_hand=True))
    text = f"{former} is now part of {current}. `total-recall projects split` reverses that."
    return Report(text, {"project": current, "moved": moved})


def split_project(workspace: Workspace, typed: str) -> Report:
    """Reverse the latest move that concerns it. If there is none, its clone gets its own memory."""
    folder = os.path.realpath(as_folder(typed))
    remember_checkouts(workspace, [folder])
    follow_moves(workspace)
    moves = read_records(workspace.paths.moves, workspace.warn)
    undone = {move.get("undoes") for move in moves}
    moves = [move for move in moves if "undoes" not in move and move.get("id") not in undone]
    known = workspace.known_projects()
    is_name = not os.path.isdir(folder) and any(move.get("from") == typed for move in moves)
    name = (
        typed
        if is_name
        else known.checkouts.get(known.repository_at(folder), {}).get("name") or name_of(folder)
    )
    project = known.joined.get(name) or ("" if is_name else _existing(workspace, typed))
    own = [move for move in moves if move.get("from") == name and name != project]
    by = digest(known.repository_at(folder))
    into = [one for one in moves if one.get("to") == project and one.get("by", by) == by]
    if last := next(reversed(own or into), None):
        apart, project = str(last["from"]), project or str(last["to"])
    elif (apart := known.repository_at(folder)) in ("", project):
        raise BadUsage(f"{project} is a project of its own already")
    undoes = {"undoes": (last or {}).get("id"), "moved": (last or {}).get("moved", [])}
    moved = make_move(workspace, new_move(workspace, project, apart, by_hand=True, **undoes))
    text = f"{apart} is apart from {project}, and has what it held before they were one."
    return Report(text, {"project": apart, "moved": moved})


def projects_within(workspace: Workspace, typed: str) -> set[str]:
    """A folder's project, and those of the repositories that are or were below it."""
    sizes = _sizes(workspace)
    if typed in sizes and not os.path.isabs(typed) and not os.path.exists(typed):
        return {typed}
    top, known = os.path.realpath(as_folder(typed)), workspace.known_projects()
    folders = {top, *known.checkouts, *sizes, *indexed_roots(workspace), *_repositories_below(top)}
    inside = [folder for folder in folders if Path(folder).is_relative_to(top)]
    former = (known.checkouts[folder]["project"] for folder in inside if folder in known.checkouts)
    found = {*inside, *former, *map(known.project_of, inside)}
    # Inside a repository, a folder that holds others stands for those alone.
    is_within_another = known.repository_at(top) not in ("", top) and top not in known.worktrees
    around = {known.project_of(top)} if is_within_another else set()
    return found - around if found - around - set(inside) else found


def _repositories_below(top: str) -> list[str]:
    found = []
    for folder, inner, names in os.walk(top):
        if ".git" in (*inner, *names):
            found.append(folder)
        is_deepest = folder.removeprefix(top).count(os.sep) >= _DEPTH
        inner[:] = (
            [] if is_deepest else [one for one in inner if one not in (".git", "node_modules")]
        )
    return found


def _existing(workspace: Workspace, typed: str) -> str:
    """For a folder, also one that is gone, or for a name that `projects` lists."""
    sizes = _sizes(workspace)
    project = workspace.project_at(typed)
    if os.path.isdir(as_folder(typed)) or project in sizes:
        return project
    if typed in sizes:
        return typed
    raise BadUsage(
        f"{typed!r} is neither a folder nor a project; `total-recall projects` lists them"
    )


def _sizes(workspace: Workspace) -> Counter[str]:
    query = "SELECT project, count(*) FROM documents WHERE project != '' GROUP BY project"
    return Counter(dict(index.read(workspace, lambda db: db.execute(query).fetchall())))
