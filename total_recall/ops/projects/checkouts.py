"""Remembers the repositories that were seen, and notices when one goes by another name."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from total_recall.core.clock import stamp
from total_recall.core.errors import Failure
from total_recall.core.text.digest import digest
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.projects import Checkout, KnownProjects, without_ssh_alias
from total_recall.core.workspace.records import Record, read_json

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
    from total_recall.core.outside.git import run_git  # only a new repository needs it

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
