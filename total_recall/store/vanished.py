"""Follows what is done to working memory by hand, or by a stale editor's save."""

import zlib

from total_recall.core.text.encoding import NotText, read_leniently, read_text
from total_recall.core.workspace.home import Workspace


def archive_vanished(workspace: Workspace) -> None:
    """Every run of the observer asks, so this is quick while the file is as we last saw it."""
    paths = workspace.paths
    # A file that is missing may be on a disk that is not mounted.
    if workspace.dry_run or not paths.observations.exists():
        return
    try:
        text = read_text(paths.observations)
    except NotText:  # whoever needs its notes names it
        return
    if read_leniently(paths.seen_notes).endswith(_seal(text)):
        return
    with workspace.lock("consolidation", wait=False) as held:
        if held:
            _compare(workspace)


def _compare(workspace: Workspace) -> None:
    from dataclasses import replace
    from difflib import get_close_matches
    from functools import cache, partial

    from total_recall.core.text.display import counted
    from total_recall.core.text.redact import storable_lines
    from total_recall.core.workspace.plan import Plan
    from total_recall.store.messages import Archive
    from total_recall.store.notes.notebook import add_to_archive, archived_notes, read_notes

    paths, today = workspace.paths, workspace.today()
    # In this order, since a note that is added meanwhile enters both files.
    seen, text = read_leniently(paths.seen_notes), read_text(paths.observations)
    forgotten = set(Archive(workspace).kept_out())
    # The editor's copy may be from before a `forget`.
    if forgotten and _without(forgotten, text) != text:
        plan = Plan()
        plan.edit(paths.observations, partial(_without, forgotten))
        workspace.commit(plan)
        text = read_text(paths.observations)
    shown = storable_lines(text)
    before, now = ({note.id: note for note in read_notes(one)} for one in (seen, shown))
    new = [note.text for id, note in now.items() if id not in before and "id" not in note.tags]
    archived = cache(lambda day: {n.id for n in archived_notes(paths.archived_notes(day))})
    lines = []
    for note in (note for id, note in before.items() if id not in now and not note.is_hook):
        day = note.day or note.about or today
        # A line without tags has another id after any edit.
        is_edited = "id" not in note.tags and get_close_matches(note.text, new)
        if not is_edited and note.id not in archived(day):
            tags = {**note.tags, "archived": str(today), "reason": "removed"}
            lines.append((day, replace(note, tags=tags).line()))
    if edits := [(old, now[id]) for id, old in before.items() if old.text != now.get(id, old).text]:
        from total_recall.store.edits import carry_edits  # loads the vault

        carry_edits(workspace, paths.observations, edits)
    plan = Plan()
    add_to_archive(plan, paths, lines)
    plan.edit(paths.seen_notes, partial(_renewed, seen, f"{shown.rstrip()}\n{_seal(text)}"))
    workspace.commit(plan)
    if lines:
        workspace.warn(
            f"{counted(len(lines), 'note')} left {paths.show(paths.observations)} and went to the "
            "archive; `total-recall drop --list` shows what `drop --restore` can bring back"
        )


def _without(ids: set[str], text: str) -> str:
    from total_recall.store.notes.notebook import read_entries, replace_entries

    gone = [entry for entry in read_entries(text) if entry.note.tags.get("id") in ids]
    return replace_entries(text, {entry.start: (entry, []) for entry in gone}) if gone else text


def _renewed(seen: str, shown: str, current: str) -> str:
    """Keeps what the observer has added since the file was read."""
    return shown + current.removeprefix(seen) if current.startswith(seen) else current


def _seal(text: str) -> str:
    return f"<!-- dc:seen={zlib.crc32(text.encode(errors='replace'))} -->\n"
