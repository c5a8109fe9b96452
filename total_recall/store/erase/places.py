"""Walks every file that may hold a memory: those of each kind, their copies, and all others."""

import json
import math
import os
import re
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache, partial
from itertools import chain, filterfalse
from pathlib import Path

from total_recall.core.text.display import FORGOTTEN
from total_recall.core.text.encoding import decode, read_exactly
from total_recall.core.text.front_matter import split, with_values
from total_recall.core.text.words import words
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import Record, parse_record
from total_recall.store.erase.inventory import Inventory
from total_recall.store.erase.reach import Reach
from total_recall.store.erase.sieve import Sieve, Sought
from total_recall.store.kinds import SHARED_KINDS, kind_named
from total_recall.store.kinds.files import walk_prose
from total_recall.store.kinds.kind import Item, Visit, Walk
from total_recall.store.kinds.notes import walk_notes
from total_recall.store.kinds.places import files_in, place_of, places
from total_recall.store.lessons.failures import failures_file
from total_recall.store.vault.node import as_slug, new_slug, title_of
from total_recall.store.vault.store import Vault

# In memory/state, these hold ids, paths, names and counts, but nothing that was said.
_BOOKKEEPING = """
    locks cursors strikes unobserved format forgotten.txt transcripts.json compiled.json
    disowned.txt schedule.json erasures.jsonl sync-remote.json sync-base sync-base.json
    hooks connections.json tokens.json trusted-commands.json research-pace.json
    code-roots.json wiki-roots.json wiki-forgotten.txt persona-keys.md rejected-proposals.txt
    checkouts.json moves.jsonl clock.json summarised.txt team-files.json
    observed-by-words.txt stood-in-for.txt notes-remade
"""
# A database, or git's objects. These are purged in ways of their own.
_PURGED = r"vectors|sync-clone|.*\.sqlite(?:-\w+)?"
_UNFINISHED_WRITE = r"\..+\.new"
_BACKUPS = ("observation-backups", ".dream-backups")
_places = lru_cache(maxsize=1)(places)


def inventory_of(workspace: Workspace, others: Iterable[Item]) -> Inventory:
    unread = Sieve()
    at_once = [
        path for path in _stores(workspace) if not (_is_bulk(workspace, path) and unread.add(path))
    ]
    items = (item for path in at_once for item in _items_in(workspace, path))
    return Inventory(chain(items, others), unread, partial(_items_in, workspace))


def _is_bulk(workspace: Workspace, path: Path) -> bool:
    """These are nearly all of memory, and none of their items is longer than a line."""
    paths = workspace.paths
    folders = (paths.sessions, paths.archive / "observations", paths.state / "undo")
    is_known = path.parent in folders and path.suffix in (".md", ".jsonl")
    is_log = path == failures_file(workspace) or (
        path.parent == paths.logs and ".log" in path.suffixes
    )
    return is_known or is_log or _is_backup(workspace, path)


def _is_backup(workspace: Workspace, path: Path) -> bool:
    return path.parent.name in _BACKUPS or path == workspace.paths.seen_notes


def _items_in(workspace: Workspace, path: Path) -> Iterator[Item]:
    found: list[Item] = []
    _walk(workspace, path, partial(collect, found), (), _read(path))
    changed = os.path.getmtime(path) if found and path.exists() else math.inf
    return (one if one.time else one._replace(changed=changed) for one in dict.fromkeys(found))


def collect(found: list[Item], item: Item) -> str:
    """The visitor that lists, and changes nothing."""
    found.append(item)
    return item.text


def walk_record(walk: Walk, record: Record) -> Record | None:
    """Walk a line of an export."""
    kind = str(record.get("kind"))
    return kind_named(kind).walk_record(walk, record) if kind in SHARED_KINDS else record


def plan_edits(workspace: Workspace, plan: Plan, reach: Reach) -> None:
    renamed = reach.renamed()
    nodes = reach.ids("node") | renamed
    touched = [*reach.removed, *reach.cut]
    ids, unread = {item.id for item in touched}, reach.items.unread
    # An equal item changes too, wherever it stands, and so does a link to a node.
    unread.take(chain(map(_marks_of, touched), ([[id]] for id in nodes)))
    for path in filterfalse(unread.__contains__, _stores(workspace)):
        text = _read(path)
        may_skip = path.parent == workspace.paths.sessions and workspace.paths.show(path) not in ids
        if may_skip and ids.isdisjoint(re.findall(r'"id": ?"([^"]+)"', text)):
            continue  # messages are nearly all of memory, and slow to go through
        edit = partial(_walk, workspace, path, reach.rest_of, nodes)
        if (rest := edit(text)) == text:
            continue
        if rest and path.is_relative_to(workspace.paths.vault) and _slug(rest, path) in renamed:
            _rename_node(workspace, plan, path, rest)
        else:
            plan.edit(path, partial(_or_no_file, edit, path != workspace.paths.bus))
    plan.in_place.add(workspace.paths.bus)
    for path in _files(workspace) if plan.changes else ():
        is_view = path.is_relative_to(workspace.paths.derived)
        if re.fullmatch(_UNFINISHED_WRITE, path.name) or (is_view and reach.mentions(_read(path))):
            plan.delete(path)


def _marks_of(item: Item) -> Sought:
    is_named = item.kind == "message"
    return [[mark] for mark in ([item.id] if is_named else words(item.text) or item.sources)]


def _or_no_file(edit: partial[str | None], may_go: bool, text: str) -> str | None:
    rest = edit(text)
    return rest if rest or not may_go else None


def _walk(
    workspace: Workspace,
    path: Path,
    visit: Visit,
    nodes: Collection[str],
    text: str,
    *,
    is_copy: bool = False,
) -> str | None:
    paths = workspace.paths
    is_backup = _is_backup(workspace, path)
    is_trash = path.parent == paths.trash
    is_copy = is_copy or is_backup or is_trash or bool(re.search(r"\.md.", path.name))
    walk = Walk(workspace, visit, paths.show(path), nodes, is_copy=is_copy)
    if not text:
        return text
    if path.parent == paths.state / "undo":
        return _undo_record(workspace, visit, nodes, text)
    if is_backup:
        return walk_notes(walk, text)
    if place := place_of(_places(paths), path):
        return kind_named(place.kind).walk_file(walk, path, text)
    if path.suffix == ".jsonl":
        return walk.records(text, partial(walk_record, walk) if is_trash else walk.record)
    if path.suffix == ".json":
        return walk.document(text)
    is_users = path.suffix == ".md" and path != paths.buffer and path.parent == paths.memory
    return walk_prose(walk, text, path.name) if is_users else walk.lines(text)


def _undo_record(workspace: Workspace, visit: Visit, nodes: Collection[str], text: str) -> str:
    """Both sides of each step lose the same, so the consolidation can still be undone."""
    kept = []
    for line in re.findall(r".*\n|.+", text):
        step = parse_record(line) or {}
        path, sides = workspace.root / step.get("path", ""), {}
        for side in ("before", "after"):
            if isinstance(step.get(side), str):
                written, saved = decode(step[side].encode(errors="surrogateescape"))
                rest = _walk(workspace, path, visit, nodes, written, is_copy=True)
                if rest != written:
                    sides[side] = rest and saved.encode(rest).decode(errors="surrogateescape")
        if None not in sides.values():
            kept.append(json.dumps(step | sides) + "\n" if sides else line)
    return "".join(kept)


def _rename_node(workspace: Workspace, plan: Plan, path: Path, text: str) -> None:
    """The rest of the node stays, under an id that is made of the words that are left."""
    document = split(text)
    taken = {as_slug(file.stem) for file in (*map(Path, Vault(workspace).files()), *plan.changes)}
    id = new_slug(title_of(document.body.replace(FORGOTTEN, "")), taken)
    document = with_values(document, {"slug": id}) if document.yaml else document
    plan.delete(path)
    plan.write(path.with_name(f"{id}.md"), "".join(document))


def _slug(text: str, path: Path) -> str:
    written = re.search(r"(?mi)^slug:(.*)", text)
    return as_slug(written[1] if written else path.stem)


def _read(path: Path) -> str:
    text = read_exactly(path) or ""  # None if a hook has just removed it
    return "" if "\0" in text[:1000] and path.suffix != ".jsonl" else text


def _stores(workspace: Workspace) -> list[Path]:
    derived = workspace.paths.derived
    return [
        path
        for path in _files(workspace)
        if not path.is_relative_to(derived) and not re.fullmatch(_UNFINISHED_WRITE, path.name)
    ]


def _files(workspace: Workspace) -> list[Path]:
    paths = workspace.paths
    skipped = {paths.vault, *(paths.state / name for name in _BOOKKEEPING.split())}

    def is_wanted(folder: str, name: str) -> bool:
        is_purged = Path(folder) == paths.derived and re.fullmatch(_PURGED, name)
        return name != ".git" and not is_purged and Path(folder, name) not in skipped

    found = {
        Path(path)
        for place in places(paths)
        if place.folder != paths.state
        for path in files_in(place)
    }
    # Also files that are no nodes: broken ones, and those in an editor's bin.
    found |= {paths.buffer, paths.follow_ups, *paths.vault.rglob("*.md*")}
    metrics = paths.base / "research/dream-cycle-metrics"
    for top in (paths.memory, paths.logs, paths.rumination, paths.sensor_state, metrics):
        for folder, inner, names in os.walk(top):
            inner[:] = [name for name in inner if is_wanted(folder, name)]
            found |= {Path(folder, name) for name in names if is_wanted(folder, name)}
    return sorted(filter(Path.is_file, found))
