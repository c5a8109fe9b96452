"""The lines of persona.md that were made from notes. Each is ours until the user changes it."""

from collections.abc import Collection
from functools import partial

from total_recall.core.text.encoding import read_text
from total_recall.core.workspace.home import Layout
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.projects import GLOBAL
from total_recall.store.notes.note import Note, parse_note, tag_comment
from total_recall.store.notes.notebook import key, read_notes, statement

_OPENING = """\
# Persona

What you have said that you prefer. Add, change or delete lines: `dream` keeps what you do.

---

"""


def withdraw_from_persona(plan: Plan, paths: Layout, notes: Collection[str]) -> None:
    """Take back the lines that were made from these notes, so that they can be offered again."""
    lines = filter(is_as_written, read_notes(read_text(paths.persona)))
    if keys := {line.tags["key"] for line in lines if line.sources[0] in notes}:
        plan.edit(paths.persona, partial(changed_persona, keys, ""))
        offered = set(read_text(paths.persona_keys).split())
        plan.write(paths.persona_keys, "".join(f"{name}\n" for name in sorted(offered - keys)))


def is_as_written(line: Note) -> bool:
    return bool(line.sources) and line.tags.get("key") == key(GLOBAL, line.text)


def changed_persona(outdated: Collection[str], added: str, text: str) -> str:
    def stays(line: Note) -> bool:
        return not (is_as_written(line) and line.tags["key"] in outdated)

    lines = (text if text.strip() else _OPENING).removesuffix("\n").split("\n")
    return "".join(f"{line}\n" for line in lines if stays(parse_note(line, None, {}))) + added


def persona_line(note: Note) -> str:
    text = statement(note)
    return f"- {text} {tag_comment({'sources': note.id, 'key': key(GLOBAL, text)})}"
