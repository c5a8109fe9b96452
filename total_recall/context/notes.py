"""Which notes a session is told, and how. One that may be outdated is never told alone."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import date

from total_recall.context.instructions.selection import statement
from total_recall.core import limits
from total_recall.core.origin import Origin
from total_recall.core.text.display import as_outside, clip_tokens, one_line
from total_recall.core.text.redact import storable
from total_recall.core.text.sentences import written_sentences
from total_recall.core.text.words import NEGATIONS, content_words, overlap, overlaps, words
from total_recall.store.notes.note import ORDERS, Note, split_speaker, worth
from total_recall.store.notes.succession import Successors, find_changes
from total_recall.store.vault.node import Node

# Inside a project, a note of less importance is left to `recall`.
_TOLD_FROM = 5
_SOON_DAYS = 7
# An instruction file says the same if one of its sentences has this much of a note's words.
_SAID_ALREADY = 0.75
# An agent's note adds little to one that has this many of its words, and this share of them.
_SHARED_WORDS, _SHARE = 4, 0.4
# Or to one that names the same path or address.
_NAME = re.compile(r"\w{2,}(?:[/_]\w{2,})+|\d+(?:\.\d+){3}")
WISHES, HABITS = "What the user has asked for", "Habits"
DECISIONS, TRAPS, OTHERS = "Decisions", "Traps", "Notes"


def said(text: str, origin: Origin, tokens: int = limits.LINE_TOKENS) -> str:
    return _fitted(storable(text), origin, tokens)


def _fitted(text: str, origin: Origin, tokens: int = limits.LINE_TOKENS) -> str:
    text = clip_tokens(one_line(text), tokens)
    return as_outside(text) if origin == "external" else text


def worth_telling(notes: Iterable[Note], project: str, today: date) -> list[Note]:
    """The best first. What somebody wrote into the file by hand is always among them."""

    def is_soon(note: Note) -> bool:
        is_dated = note.about is not None and note.about != note.day
        return is_dated and 0 <= ((note.about or today) - today).days <= _SOON_DAYS

    def rank(note: Note) -> tuple[float, tuple[date, str]]:
        bonus = 3 * (note.type == "rule") + 3 * is_soon(note) + (note.project == project)
        return worth(note, today) + bonus, note.said

    def is_told(note: Note) -> bool:
        is_weighty = note.importance >= _TOLD_FROM or len(note.sessions) > 1 or not project
        is_current = worth(note, today) > 0 or note.is_protected(today)
        return not note.sources or is_soon(note) or (is_weighty and is_current)

    return sorted(
        (one for one in notes if not one.is_hook and is_told(one)), key=rank, reverse=True
    )


def heading_of(note: Note) -> str:
    if note.type in (*ORDERS, "habit") and note.origin == "user":
        return HABITS if note.type == "habit" else WISHES
    return {"decision": DECISIONS, "trap": TRAPS}.get(note.type, OTHERS)


def note_line(note: Note) -> str:
    about = f" (for {note.about})" if note.day and note.about not in (None, note.day) else ""
    often = f" (in {len(note.sessions)} sessions)" if len(note.sessions) > 1 else ""
    day = note.last_day or note.about or "undated"
    return f"- {day} {_fitted(note.text, note.origin)}{about or often}"


def in_instructions(text: str) -> Callable[[str], bool]:
    """Tells whether the text of a host's instruction files says a thing already."""
    sentences = [(content_words(one), _denies(one)) for one in written_sentences(text)]

    def is_said(line: str) -> bool:
        own, denies = content_words(split_speaker(line)[1]) - NEGATIONS, _denies(line)
        numbers = {word for word in own if word[0].isdigit()}
        return len(own) > 1 and any(
            denies == its_denial and numbers <= its and overlap(own, its) >= _SAID_ALREADY
            for its, its_denial in sentences
        )

    return is_said if sentences else lambda line: False


def _denies(text: str) -> bool:
    return not NEGATIONS.isdisjoint(words(text))


class Variety:
    """Agents meet one trap many times, and describe it anew each time."""

    def __init__(self) -> None:
        self._told: list[frozenset[str]] = []
        self._named: set[str] = set()

    def admits(self, text: str) -> bool:
        own, names = content_words(split_speaker(text)[1]), _NAME.findall(text)
        if not self._named.isdisjoint(names) or any(
            len(own & told) >= _SHARED_WORDS and overlaps(own, told)[0] >= _SHARE
            for told in self._told
        ):
            return False
        self._told.append(own)
        self._named.update(names)
        return True


class Changes:
    """Among the notes and nodes of one context, those that a later word may have outdated."""

    def __init__(self, notes: Sequence[Note], nodes: Sequence[Node], saved: Successors) -> None:
        made_into_nodes = {source for node in nodes for source in node.sources}
        of_nodes = {node.id: _as_note(node) for node in nodes if node.is_approved}
        self._notes = {note.id: note for note in notes} | of_nodes
        later = {id: new for id, (new, _) in saved.items()}
        later |= {old: node.id for node in nodes for old in node.contradicts}
        # The ids of the notes that the user has since replaced with `remember`.
        self.replaced: set[str] = set()
        own = (
            _bare(one) for one in notes if one.origin == "user" and one.id not in made_into_nodes
        )
        for id, (new, is_plain) in find_changes(
            [*own, *of_nodes.values()] * bool(of_nodes)
        ).items():
            if is_plain and id not in of_nodes and new.id in of_nodes:
                self.replaced.add(id)
            elif (id in of_nodes) != (new.id in of_nodes):
                later[id] = new.id
        self._groups = _groups({a: b for a, b in later.items() if {a, b} <= self._notes.keys()})

    def has(self, id: str) -> bool:
        return id in self._groups

    def told(self, id: str, line: str, key: str) -> tuple[str, str]:
        """The line and the key of a note or node. Rivals share both."""
        if id not in self._groups:
            return line, key
        newest, *others = (self._notes[one] for one in self._groups[id])
        others.sort(key=lambda note: note.said, reverse=True)
        earlier = "; ".join(note_line(note).removeprefix("- ") for note in others)
        return f"{note_line(newest)} (where they differ, this holds over: {earlier})", newest.id


def _groups(later: Mapping[str, str]) -> dict[str, list[str]]:
    """For each id, all that lead to the same latest one, with that first."""
    by_latest: dict[str, list[str]] = defaultdict(list)
    for id in later:
        path = [id]
        while path[-1] in later and later[path[-1]] not in path:
            path.append(later[path[-1]])
        by_latest[path[-1]].append(id)
    groups = ([latest, *ids] for latest, ids in by_latest.items())
    return {id: group for group in groups for id in group}


def _bare(note: Note) -> Note:
    """A node has no speaker, and here all of them hold in the same place."""
    return replace(note, text=split_speaker(note.text)[1], project="", sources=())


def _as_note(node: Node) -> Note:
    """A note's text holds no secret."""
    when, text = node.updated, storable(statement(node))
    return Note(node.id, when.date(), f"{when:%H:%M}", text, "fact", 5, None, "user", "", ())
