"""Gives tags to the bullets that the shell version wrote without any."""

import re
from dataclasses import replace
from datetime import date

from total_recall.store.notes.note import Note
from total_recall.store.notes.notebook import REFERENCE, Entry, is_marked

# The longest-lived type first, so that a note with two signs is kept longer.
_SIGNS = {
    "goal": r"goals?|aims? to|plans? to|wants? to|milestone|target is",
    "habit": r"every (?:\w*day|morning|evening|night|week|month)|usually|habit|routinely",
    "preference": r"prefers?|preference|likes|dislikes|loves|hates|favou?rite",
    "decision": r"decided|decision|chose|agreed|settled on|switched to",
    "context": r"working on|in progress|investigating|waiting (?:for|on)|blocked",
    "event": r"ran|finished|completed|sent|met|called|deployed|restarted|arrived",
}
_SHELL_HOOK_IMPORTANCE = 1.0


def tagged_lines(entry: Entry, today: date) -> list[str]:
    """An entry's lines. Those that have a type, and the user's own, are as they were."""
    return [
        line[: len(line) - len(line.lstrip())] + _tagged(note, today).line()
        if is_marked(line) and note.text and "type" not in note.tags
        else line
        for note, line in zip(entry.notes, entry.lines, strict=True)
    ]


def _tagged(note: Note, today: date) -> Note:
    note = replace(note, about=note.about or note.day or today)
    if note.type == "rule":
        return note
    if re.search(REFERENCE, note.text) and "importance" not in note.tags:
        return replace(note, type="context", importance=_SHELL_HOOK_IMPORTANCE)
    signs = (type for type, sign in _SIGNS.items() if re.search(rf"(?i)\b(?:{sign})\b", note.text))
    return replace(note, type=next(signs, "fact"))
