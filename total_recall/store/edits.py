"""Carries an edit of a note to what was made of it: its date, persona line, proposal and node.

Whichever of those the user has reworded by itself stays as it is.
"""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from functools import partial
from pathlib import Path

from total_recall.core.text.dates import day_named
from total_recall.core.text.encoding import read_text
from total_recall.core.text.words import normal_form
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.projects import GLOBAL
from total_recall.store import proposals
from total_recall.store.notes.note import Note, parse_day, parse_note
from total_recall.store.notes.notebook import key, read_entries, replace_entries, statement
from total_recall.store.notes.persona import is_as_written, persona_line
from total_recall.store.proposals import proposal_id
from total_recall.store.vault.admission import changing_vault
from total_recall.store.vault.node import title_of


def carry_edits(workspace: Workspace, path: Path, edits: Sequence[tuple[Note, Note]]) -> None:
    """Each edit is a note of that file, before and after. Hold the "consolidation" lock."""
    paths = workspace.paths
    with changing_vault(workspace) as vault:
        plan, waiting = vault.plan, proposals.pending(workspace)
        for old, new in edits:
            before, after = statement(old), statement(new)
            if before == after:
                continue
            if old.about == new.about and _day(old) != _day(new):
                plan.edit(path, partial(_redated, path, new.id, _day(new)))
            if old.id in read_text(paths.persona):
                plan.edit(paths.persona, partial(_in_persona, old.id, new))
                plan.append(paths.persona_keys, f"{key(GLOBAL, after)}\n")
            for proposal in waiting:
                if proposal.notes[:1] == (old.id,) and proposal.text == before:
                    id = proposal_id(proposal.project, after)
                    notes = (new.id, *proposal.notes[1:])
                    revised = replace(proposal, id=id, text=after, notes=notes)
                    plan.write(proposal.path, proposals.render(revised, workspace.now()))
            for node in list(vault.nodes.values()):
                if old.id in node.sources and normal_form(node.body) == normal_form(before):
                    title = title_of(after) if node.title == title_of(node.body) else node.title
                    vault.change(node.id, body=after, title=title, updated=workspace.now())


def _day(note: Note) -> date | None:
    return note.day and day_named(note.text, note.day)


def _redated(path: Path, id: str, day: date | None, text: str) -> str:
    entries = (one for one in read_entries(text, parse_day(path.stem)) if one.note.id == id)
    changed = {
        one.start: (one, [replace(one.note, about=day).line(), *one.lines[1:]])
        for one in entries
        if one.is_managed and "date" in one.note.tags
    }
    return replace_entries(text, changed) if changed else text


def _in_persona(id: str, new: Note, text: str) -> str:
    def revised(written: str) -> str:
        line = parse_note(written, None, {})
        return persona_line(new) if is_as_written(line) and line.sources[0] == id else written

    return "\n".join(map(revised, text.split("\n")))
