"""Checks what a night would leave on disk, without trusting the code that planned it."""

from datetime import date

from total_recall.core.errors import Failure
from total_recall.core.text.display import counted
from total_recall.core.text.encoding import to_text
from total_recall.core.workspace.layout import Layout
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.steps import Append, Replace, work_out
from total_recall.store.notes.note import Note
from total_recall.store.notes.notebook import read_notes
from total_recall.store.notes.worth import must_stay

_NAMED = 5


class WouldLose(Failure):
    code = "validation"


def validate(plan: Plan, paths: Layout, today: date) -> None:
    """Raise unless every note is still somewhere, and every protected one in force or replaced."""
    steps = {step.path: step for step in work_out(plan)}
    step = steps.pop(paths.observations, None)
    if not isinstance(step, Replace):
        return
    working = _notes(step.after)
    archived = [
        note
        for path, written in steps.items()
        if path.parent == paths.archive / "observations"
        for note in _notes(written.data if isinstance(written, Append) else written.after)
    ]
    before = [note for note in _notes(step.before) if not note.is_hook]
    anywhere = {(note.project, note.text) for note in (*working, *archived)}
    _refuse("lose", [note for note in before if (note.project, note.text) not in anywhere])
    in_force = {(note.project, note.text) for note in (*working, *_succeeded(archived, working))}
    protected = (note for note in before if must_stay(note, today))
    _refuse("archive", [note for note in protected if (note.project, note.text) not in in_force])


def _succeeded(archived: list[Note], working: list[Note]) -> list[Note]:
    ids = {note.id for note in (*working, *archived)}
    heirs = ((note, note.replaced_by or note.tags.get("merged_into")) for note in archived)
    return [note for note, heir in heirs if heir in ids and heir != note.id]


def _notes(data: bytes | None) -> list[Note]:
    return read_notes(to_text(data or b""))


def _refuse(verb: str, notes: list[Note]) -> None:
    if notes:
        raise WouldLose(
            f"tonight's changes would {verb} {counted(len(notes), 'note')} that must stay "
            f"({', '.join(note.id for note in notes[:_NAMED])}), so nothing was changed. "
            "Run `dream` again; if that fails too, please report it"
        )
