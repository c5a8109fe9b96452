"""How much a note still matters. Decay is computed when reading, and never written back."""

import math
from datetime import date

from total_recall.core.text.values import number
from total_recall.store.notes.note import Note

# Importance lost each day.
_DECAY = {"rule": 0, "goal": 0, "habit": 0, "preference": 0.02, "decision": 0.05, "event": 0.5}
_USUAL_DECAY = 0.1
_DAYS_TO_LIVE = {
    "rule": math.inf,
    "goal": 365,
    "habit": 365,
    "preference": 180,
    "decision": 180,
    "context": 30,
    "event": 14,
}
_USUAL_DAYS_TO_LIVE = 90
_BELOW_EVERY_NOTE = 1e6
_NEVER_ARCHIVED_FROM = 9


def worth(note: Note, today: date) -> float:
    """Its importance less its decay. It may fall below zero, so that old notes keep an order."""
    daily_decay = 0 if note.is_pinned else _DECAY.get(note.type, _USUAL_DECAY)
    trust = -2 if is_doubtful(note) else 1 if _confidence(note) > 0.7 else 0
    left = note.importance + trust - daily_decay * _age(note, today)
    return left - _BELOW_EVERY_NOTE if note.is_hook else left


def must_stay(note: Note, today: date) -> bool:
    return note.is_protected(today) or note.importance >= _NEVER_ARCHIVED_FROM


def is_expired(note: Note, today: date) -> bool:
    usual = _DAYS_TO_LIVE.get(note.type, _USUAL_DAYS_TO_LIVE)
    return _age(note, today) > number(_own_ttl(note), 0, math.inf, usual)


def has_faded(note: Note, today: date) -> bool:
    """A note with a time to live of its own stays for all of it."""
    return worth(note, today) <= 0 and not _own_ttl(note)


def is_doubtful(note: Note) -> bool:
    return _confidence(note) < 0.3


def _age(note: Note, today: date) -> int:
    latest = max(filter(None, [note.day, note.about]), default=today)
    return max((today - latest).days, 0)


def _own_ttl(note: Note) -> str:
    return note.tags.get("ttl", "").lower().removesuffix("days").removesuffix("d")


def _confidence(note: Note) -> float:
    return number(note.tags["confidence"], 0, 1, 0.5) if "confidence" in note.tags else 0.5
