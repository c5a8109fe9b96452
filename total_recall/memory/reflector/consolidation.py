"""Operations on notes. Whoever proposes one, the same checks decide whether it is made."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import date

from total_recall.core.origin import lowest
from total_recall.core.text.digest import digest
from total_recall.core.text.display import count_words
from total_recall.core.workspace.layout import Layout
from total_recall.core.workspace.plan import Plan
from total_recall.store.notes import store
from total_recall.store.notes.note import Note
from total_recall.store.notes.notebook import Entry, read_entries, replace_entries
from total_recall.store.notes.succession import may_succeed
from total_recall.store.notes.worth import must_stay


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
            store.add_to_archive(plan, paths, self._archived)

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
        base,
        id=newest.id if text is None else f"o-{digest(text, *(note.id for note in notes))}",
        time=newest.time,
        text=newest.text if text is None else text,
        importance=max(note.importance for note in notes),
        origin=newest.origin if text is None else lowest(note.origin for note in notes),
        sources=tuple(dict.fromkeys(source for note in notes for source in note.sources)),
    )


def _words(lines: Iterable[str]) -> int:
    return sum(map(count_words, lines))
