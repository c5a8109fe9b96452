"""The persona note: the user's lasting preferences, in a file that is theirs to edit."""

from collections.abc import Collection
from functools import partial

from total_recall.core.text.encoding import read_text
from total_recall.core.workspace.layout import Layout
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.projects import GLOBAL
from total_recall.memory.dream.memory import Memory
from total_recall.store.notes.note import Note, parse_note, tag_comment
from total_recall.store.notes.notebook import read_notes
from total_recall.store.notes.statements import key, statement
from total_recall.store.notes.succession import find_replaced

_OPENING = """\
# Persona

What you have said that you prefer. Add, change or delete lines: `dream` keeps what you do.

---

"""


def refresh_persona(plan: Plan, paths: Layout, memory: Memory, leaving: list[Note]) -> int:
    """Add each preference once, and take back those that were replaced. Returns how many."""
    record = paths.persona_keys
    offered = set(read_text(record).split())
    lines = read_notes(read_text(paths.persona))
    preferences = _preferences([*leaving, *memory.current])
    outdated = _outdated(lines, memory) - preferences.keys()
    present = offered | {key(GLOBAL, line.text) for line in lines}
    new = {name: note for name, note in preferences.items() if name not in present}
    if new or outdated:
        added = "".join(_line(name, note) for name, note in new.items())
        plan.edit(paths.persona, partial(_changed, outdated, added))
        plan.write(record, "".join(f"{name}\n" for name in sorted(offered - outdated | set(new))))
    return len(new) + len(outdated)


def withdraw_from_persona(plan: Plan, paths: Layout, notes: Collection[str]) -> None:
    """Take back the lines that were made from these notes, so that they can be offered again."""
    lines = filter(_is_as_written, read_notes(read_text(paths.persona)))
    if keys := {line.tags["key"] for line in lines if line.sources[0] in notes}:
        plan.edit(paths.persona, partial(_changed, keys, ""))
        offered = set(read_text(paths.persona_keys).split())
        plan.write(paths.persona_keys, "".join(f"{name}\n" for name in sorted(offered - keys)))


def _preferences(notes: list[Note]) -> dict[str, Note]:
    return {
        key(GLOBAL, statement(note)): note
        for note in notes
        if (note.type, note.origin, note.project) == ("preference", "user", GLOBAL)
    }


def _outdated(lines: list[Note], memory: Memory) -> set[str]:
    """A line outlives its note's time in working memory, and can still be replaced."""
    ours = {line.sources[0]: line.tags["key"] for line in lines if _is_as_written(line)}
    archived = [note for note in memory.with_history if note.id in ours and "archived" in note.tags]
    replaced = {*memory.successors, *find_replaced([*archived, *memory.current])}
    return {name for id, name in ours.items() if id in replaced}


def _is_as_written(line: Note) -> bool:
    return bool(line.sources) and line.tags.get("key") == key(GLOBAL, line.text)


def _line(name: str, note: Note) -> str:
    return f"- {statement(note)} {tag_comment({'sources': note.id, 'key': name})}\n"


def _changed(outdated: Collection[str], added: str, text: str) -> str:
    def stays(line: Note) -> bool:
        return not (_is_as_written(line) and line.tags["key"] in outdated)

    lines = (text if text.strip() else _OPENING).removesuffix("\n").split("\n")
    return "".join(f"{line}\n" for line in lines if stays(parse_note(line, None, {}))) + added
