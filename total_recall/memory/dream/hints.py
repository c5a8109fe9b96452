"""Short lines in working memory that hint at what `recall` can find in the archive."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date

from total_recall.core import limits
from total_recall.core.origin import lowest
from total_recall.core.text.digest import digest
from total_recall.core.text.display import shorten
from total_recall.core.text.values import fitting
from total_recall.memory.dream.chunks import Chunk
from total_recall.memory.dream.topics import scope
from total_recall.memory.reflector.consolidation import Consolidation
from total_recall.store.notes.note import HOOK, Note
from total_recall.store.notes.size import HEADER_TOKENS, by_project, line_tokens, visible_tokens
from total_recall.store.notes.statements import keywords, readable, statement
from total_recall.store.notes.worth import is_expired, worth

_SHARE_OF_TARGET = 0.1
_NOTES_NAMED = 4
_WORDS = 12
_WORDS_PER_NOTE = 5
_WORD_CHARACTERS = 30
_FINDING_CHARACTERS = 160
# Importance of 9 or more would keep a hook for ever.
_MOST_IMPORTANCE = 8


def make_hooks(archived: Sequence[Note], chunks: Sequence[Chunk], today: date) -> list[Note]:
    """One for each topic that leaves as a whole, and one for the rest of each day's notes."""
    left = {note.id: note for note in archived}
    hooks = []
    for chunk in chunks:
        if all(note.id in left for note in chunk.topic.notes):
            notes = [left.pop(note.id) for note in chunk.topic.notes]
            hooks.append(_hook(_chunk_text(chunk, today), notes, today))
    days = defaultdict(list)
    for note in sorted(left.values(), key=lambda note: -note.importance):
        if keywords(statement(note)):
            days[scope(note), note.day or note.about or today].append(note)
    for (_, day), notes in days.items():
        hooks.append(_hook(_day_text(notes[:_NOTES_NAMED], day), notes[:_NOTES_NAMED], today))
    return hooks


def fit_hooks(
    consolidation: Consolidation, new: Sequence[Note], target_tokens: int, today: date
) -> list[Note]:
    """Drop the old hooks that are over their time or their room. Return the new ones that fit."""
    old = {entry.note.id: entry for entry in consolidation.hooks()}
    live = by_project(entry for entry in consolidation.entries if not entry.note.is_hook)
    hooks = [*(entry.note for entry in old.values()), *(hook for hook in new if hook.id not in old)]
    hooks.sort(key=lambda hook: (worth(hook, today), hook.id), reverse=True)
    kept = []
    for project in dict.fromkeys(hook.project for hook in hooks):
        own = [hook for hook in hooks if hook.project == project and not is_expired(hook, today)]
        room = _room(visible_tokens(live[project]), target_tokens)
        kept += fitting(own[: limits.HINTS_PER_PROJECT], _tokens, room, skips=True)
    for entry in consolidation.hooks():
        if entry.note not in kept:
            consolidation.archive(entry)
    return [hook for hook in kept if hook.id not in old]


def _room(live_tokens: int, target_tokens: int) -> float:
    """Hooks are never the reason that a target is missed."""
    share = target_tokens * _SHARE_OF_TARGET
    return share if live_tokens > target_tokens else min(share, target_tokens - live_tokens)


def _tokens(hook: Note) -> int:
    return line_tokens([hook.line()]) + HEADER_TOKENS


def _hook(text: str, notes: Sequence[Note], today: date) -> Note:
    ids = tuple(note.id for note in notes)
    return Note(
        id=f"o-{digest(HOOK, *ids)}",
        day=today,
        time="",
        text=text,
        type=HOOK,
        importance=min(max(note.importance for note in notes), _MOST_IMPORTANCE),
        about=None,
        origin=lowest(["agent", *(note.origin for note in notes)]),
        project=notes[0].project,
        sources=ids,
    )


def _chunk_text(chunk: Chunk, today: date) -> str:
    return (
        f"**{chunk.topic.name} (chunked)**: {shorten(chunk.finding, _FINDING_CHARACTERS)} "
        f"Date range: {chunk.date_range}. [ref: archive/chunks/{today}.md#{chunk.id}]"
    )


def _day_text(notes: Sequence[Note], day: date) -> str:
    """Words and no sentences, so that a hook claims nothing that may be out of date."""
    each = min(_WORDS // len(notes), _WORDS_PER_NOTE)
    hints = (" ".join(_telling_words(statement(note), each)) for note in notes)
    return f"**Archived**: {'; '.join(dict.fromkeys(hints))}. [ref: archive/observations/{day}.md]"


def _telling_words(text: str, count: int) -> list[str]:
    """Names and codes before plain words, in the order in which they were written."""
    written = readable(keywords(text).values())
    ranked = sorted(written, key=lambda word: word.islower() or word.isdigit())
    chosen = ranked[:count]
    return [shorten(word, _WORD_CHARACTERS) for word in written if word in chosen]
