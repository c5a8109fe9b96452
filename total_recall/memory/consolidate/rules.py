"""Operations on notes, and the built-in rules that the reflector and `dream` apply with them.

Whoever proposes an operation, the same checks decide whether it is made.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import date
from functools import reduce

from total_recall.core.origin import lowest
from total_recall.core.text.display import count_words, digest
from total_recall.core.workspace.home import Layout
from total_recall.core.workspace.plan import Plan
from total_recall.store.notes.note import Note, has_faded, is_expired, must_stay, worth
from total_recall.store.notes.notebook import (
    HEADER_TOKENS,
    REFERENCE,
    Entry,
    add_to_archive,
    by_project,
    is_marked,
    line_tokens,
    read_entries,
    replace_entries,
    visible_tokens,
)
from total_recall.store.notes.succession import find_replaced, may_succeed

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

# A project over its target goes down to this share of it, which leaves room for hooks.
_TRIMMED_SHARE = 0.9
# Where what must stay is over the target by itself, the other notes still get this share.
_LEAST_SHARE = 0.25


class Consolidation:
    """Each operation returns whether it was allowed. An entry takes part in one at most."""

    def __init__(self, text: str, today: date) -> None:
        self._today = today
        self._text = text
        # As they were read, with the user's prose.
        self.entries = read_entries(text)
        self._managed = [entry for entry in self.entries if entry.is_managed]
        # By the entry's first line number: what takes its place, and how it enters the archive.
        self._replacements: dict[int, list[str]] = {}
        self._archived: list[tuple[date, str]] = []
        self._successors: set[int] = set()
        # The notes that leave, with the tags that say why.
        self.moved: list[Note] = []
        self.words = count_words(text)
        self.counts = {"merged": 0, "superseded": 0, "archived": 0}

    def untouched(self) -> list[Entry]:
        return [entry for entry in self._waiting() if not entry.note.is_hook]

    def hooks(self) -> list[Entry]:
        return [entry for entry in self._waiting() if entry.note.is_hook]

    def is_kept(self, entry: Entry) -> bool:
        return any(must_stay(note, self._today) for note in entry.notes)

    def archive(self, entry: Entry, reason: str = "") -> bool:
        """A hook is dropped instead, since what it hints at is in the archive already."""
        if entry.start in self._replacements or self.is_kept(entry):
            return False
        if entry.note.is_hook and not entry.children:
            self._put(entry, [])
        else:
            self._move(entry, "archived", reason=reason)
        return True

    def withdraw(self, entry: Entry, reason: str) -> None:
        """Even a protected one. The caller vouches that its messages are read again."""
        self._move(entry, "archived", reason=reason)

    def rewrite(self, entry: Entry, lines: list[str]) -> bool:
        """The caller vouches that `lines` say the same."""
        if entry.start in self._replacements or lines == entry.lines:
            return False
        self._put(entry, lines)
        return True

    def supersede(self, old: Entry, new: Entry) -> bool:
        """The caller vouches that the words of `new` replace those of `old`."""
        is_gone = old.start in self._replacements or (
            new.start in self._replacements and new.start not in self._successors
        )
        guards_children = any(must_stay(child, self._today) for child in old.children)
        if is_gone or guards_children or not may_succeed(new.note, old.note):
            return False
        self._move(old, "superseded", replaced_by=new.note.id)
        # The successor stays, and a rule's successor is a rule.
        heir = replace(new.note, type="rule") if old.note.type == "rule" else new.note
        if heir != new.note or new.start not in self._successors:
            self._put(new, new.lines if heir == new.note else [heir.line(), *new.lines[1:]])
        self._successors.add(new.start)
        return True

    def merge(self, entries: Sequence[Entry], text: str | None = None) -> bool:
        """Make one note of several. Without `text` they are copies, and the newest stays."""
        notes = sorted((entry.note for entry in entries), key=lambda note: note.said)
        if (
            len(entries) < 2
            or len({(note.project, note.origin == "external") for note in notes}) > 1
        ):
            return False
        if any(entry.start in self._replacements or entry.children for entry in entries):
            return False
        if text is not None and any(map(self.is_kept, entries)):
            return False
        merged = _merged(notes, text, self._today)
        newest = next(entry for entry in entries if entry.note is notes[-1])
        for entry in entries:
            if entry is not newest or text is not None:
                self._move(entry, "merged", merged_into=merged.id)
        self._put(newest, [merged.line()])
        return True

    def add_to(self, plan: Plan, paths: Layout) -> None:
        if self._replacements:
            plan.edit(paths.observations, self._applied_to)
            add_to_archive(plan, paths, self._archived)

    def result(self) -> str:
        """The text after the operations so far."""
        return self._applied_to(self._text) if self._replacements else self._text

    def _waiting(self) -> list[Entry]:
        return [entry for entry in self._managed if entry.start not in self._replacements]

    def _move(self, entry: Entry, count_as: str, **tags: str) -> None:
        note = replace(entry.note, tags={**entry.note.tags, "archived": str(self._today), **tags})
        day = note.day or note.about or self._today
        self._archived += [(day, line) for line in (note.line(), *entry.lines[1:])]
        self.moved.append(note)
        self._put(entry, [])
        self.counts[count_as] += 1

    def _put(self, entry: Entry, lines: list[str]) -> None:
        self.words += _words(lines) - _words(self._replacements.get(entry.start, entry.lines))
        self._replacements[entry.start] = lines

    def _applied_to(self, current: str) -> str:
        """The file may have changed since it was read. An entry that was edited stays as it is."""
        planned = defaultdict(list)
        for entry in reversed(self._managed):
            planned[entry.note.day, *entry.lines].append(self._replacements.get(entry.start))
        replacements = {}
        for entry in self.entries if current == self._text else read_entries(current):
            waiting = planned[entry.note.day, *entry.lines]
            if waiting and (lines := waiting.pop()) is not None:
                replacements[entry.start] = entry, lines
        return replace_entries(current, replacements)


def _merged(notes: list[Note], text: str | None, today: date) -> Note:
    newest = notes[-1]
    # Among copies, the one that is protected lends its type, date and tags.
    base = next((note for note in reversed(notes) if note.is_protected(today)), newest)
    return replace(
        reduce(Note.strengthened_by, notes, replace(base, day=newest.day)),
        day=base.day,
        id=newest.id if text is None else f"o-{digest(text, *(note.id for note in notes))}",
        time=newest.time,
        text=newest.text if text is None else text,
        importance=max(note.importance for note in notes),
        origin=newest.origin if text is None else lowest(note.origin for note in notes),
        sources=tuple(dict.fromkeys(source for note in notes for source in note.sources)),
    )


def _words(lines: Iterable[str]) -> int:
    return sum(map(count_words, lines))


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


def tag_untagged(consolidation: Consolidation, today: date) -> int:
    entries = consolidation.untouched()
    return sum(consolidation.rewrite(entry, tagged_lines(entry, today)) for entry in entries)


def supersede_changed(consolidation: Consolidation) -> None:
    entries = {entry.note.id: entry for entry in consolidation.untouched()}
    replaced = find_replaced(entry.note for entry in entries.values())
    # Oldest first, so that in a chain of changes each is replaced by the next.
    for old in sorted((entries[id] for id in replaced), key=lambda entry: entry.note.said):
        consolidation.supersede(old, entries[replaced[old.note.id].id])


def merge_copies(consolidation: Consolidation) -> None:
    copies = defaultdict(list)
    for entry in consolidation.untouched():
        if not entry.children:
            copies[entry.note.meaning()].append(entry)
    for entries in copies.values():
        consolidation.merge(entries)


def archive_least_worth(consolidation: Consolidation, target_words: int, today: date) -> None:
    for entry in least_worth_first([*consolidation.hooks(), *consolidation.untouched()], today):
        if consolidation.words <= target_words:
            return
        consolidation.archive(entry)


def archive_outlived(consolidation: Consolidation, today: date) -> None:
    for entry in consolidation.untouched():
        if all(is_expired(note, today) or has_faded(note, today) for note in entry.notes):
            consolidation.archive(entry, "expired" if is_expired(entry.note, today) else "faded")


def archive_over_target(consolidation: Consolidation, target_tokens: int, today: date) -> None:
    """Hooks are not counted: they get the room that is left."""
    live = [entry for entry in consolidation.entries if not entry.note.is_hook]
    movable = {e.start for e in consolidation.untouched() if not consolidation.is_kept(e)}
    for entries in by_project(live).values():
        size = visible_tokens(entries)
        if size <= target_tokens:
            continue
        fixed = visible_tokens([entry for entry in entries if entry.start not in movable])
        is_reachable = fixed <= target_tokens
        goal = (
            target_tokens * _TRIMMED_SHARE if is_reachable else fixed + target_tokens * _LEAST_SHARE
        )
        days = Counter(entry.note.day for entry in entries)
        for entry in least_worth_first(entries, today):
            if size > goal and entry.start in movable and consolidation.archive(entry, "no-room"):
                days[entry.note.day] -= 1
                size -= line_tokens(entry.lines) + (0 if days[entry.note.day] else HEADER_TOKENS)


def least_worth_first(entries: list[Entry], today: date) -> list[Entry]:
    return sorted(entries, key=lambda entry: max(worth(note, today) for note in entry.notes))
