"""Every file that may hold a memory, and the format in which it does."""

import json
import math
import os
import re
from collections.abc import Collection, Iterator
from functools import partial
from pathlib import Path

from total_recall.core.text.encoding import decode, read_exactly
from total_recall.core.text.front_matter import split, with_values
from total_recall.core.text.markers import FORGOTTEN
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import parse_record
from total_recall.store.erase.formats import Visit, Walk
from total_recall.store.erase.inventory import TRACE, Item
from total_recall.store.erase.reach import Reach
from total_recall.store.events.bus import Bus
from total_recall.store.notes.note import parse_day
from total_recall.store.reminders import reminders_file
from total_recall.store.topics import agenda_path
from total_recall.store.vault.node import title_of
from total_recall.store.vault.slugs import as_slug, new_slug
from total_recall.store.vault.store import Vault

# In memory/state, these hold ids, paths, names and counts, but nothing that was said.
_BOOKKEEPING = """
    locks cursors strikes unobserved format forgotten.txt transcripts.json compiled.json
    schedule.json erasures.jsonl sync-remote.json sync-base sync-base.json team-files.json
    hooks connections.json tokens.json trusted-commands.json research-pace.json
    code-roots.json wiki-roots.json wiki-forgotten.txt persona-keys.md rejected-proposals.txt
    checkouts.json moves.jsonl clock.json summarised.txt
"""
# A database, or git's objects. These are purged in ways of their own.
_PURGED = r"vectors|sync-clone|.*\.sqlite(?:-\w+)?"
_UNFINISHED_WRITE = r"\..+\.new"


def items_in(workspace: Workspace) -> Iterator[Item]:
    for path in _stores(workspace):
        found: list[Item] = []
        _walk(workspace, path, partial(collect, found), (), _read(path))
        changed = os.path.getmtime(path) if found and path.exists() else math.inf
        yield from (
            one if one.time else one._replace(changed=changed) for one in dict.fromkeys(found)
        )


def collect(found: list[Item], item: Item) -> str:
    """The visitor that lists, and changes nothing."""
    found.append(item)
    return item.text


def plan_edits(workspace: Workspace, plan: Plan, reach: Reach) -> None:
    renamed = reach.renamed()
    nodes = reach.ids("node") | renamed
    ids = {item.id for item in (*reach.removed, *reach.cut)}
    for path in _stores(workspace):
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
    paths, bus = workspace.paths, Bus(workspace)
    is_backup = (
        path.parent.name in ("observation-backups", ".dream-backups") or path == paths.seen_notes
    )
    is_copy = (
        is_copy or is_backup or path.parent == paths.trash or bool(re.search(r"\.md.", path.name))
    )
    walk = Walk(workspace, visit, paths.show(path), nodes, is_copy=is_copy)
    if not text:
        return text
    if path.parent == paths.state / "undo":
        return _undo_record(workspace, visit, nodes, text)
    if path.is_relative_to(paths.vault):
        return walk.node_file(text, str(path.relative_to(paths.vault)))
    if path == paths.observations or is_backup:
        return walk.notes(text)
    if path in (bus.path, bus.cited_path):
        return walk.events(text)
    if path.suffix == ".jsonl":
        if path.parent == paths.sessions:
            return walk.messages(text)
        if path.parent == paths.trash:
            return walk.exported(text)
        kinds = {reminders_file(workspace): "reminder", agenda_path(workspace): "topic"}
        is_run = path.parent == paths.rumination and parse_day(path.stem)
        return walk.entries(text, "insight" if is_run else kinds.get(path, TRACE))
    if path.suffix == ".json":
        return walk.document(text)
    if path.parent.name == "dream-staging":
        return walk.proposal(text, path)
    if path.parent.name == "drafts":
        return walk.draft(text)
    if path.suffix == ".md" and path != paths.buffer and path.is_relative_to(paths.memory):
        name = str(path.relative_to(paths.memory))
        if "/" not in name or name.startswith(("archive/", "inbox/")):
            return walk.shared_file(text, name)
    return walk.lines(text)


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
    paths, bus = workspace.paths, Bus(workspace)
    skipped = {paths.vault, *(paths.state / name for name in _BOOKKEEPING.split())}

    def is_wanted(folder: str, name: str) -> bool:
        is_purged = Path(folder) == paths.derived and re.fullmatch(_PURGED, name)
        return name != ".git" and not is_purged and Path(folder, name) not in skipped

    found = {paths.observations, paths.buffer, paths.follow_ups, bus.path, bus.cited_path}
    # Also files that are no nodes: broken ones, and those in an editor's bin.
    found |= {
        *paths.vault.rglob("*.md*"),
        *(paths.vault / name for name in Vault(workspace).files()),
    }
    metrics = paths.base / "research/dream-cycle-metrics"
    for top in (paths.memory, paths.logs, paths.rumination, paths.sensor_state, metrics):
        for folder, inner, names in os.walk(top):
            inner[:] = [name for name in inner if is_wanted(folder, name)]
            found |= {Path(folder, name) for name in names if is_wanted(folder, name)}
    return sorted(filter(Path.is_file, found))
