"""How much a note still matters. Decay is computed when reading, and never written back."""

from datetime import date

from total_recall.observations.note import Note

# Importance lost each day.
_DECAY = {"rule": 0, "goal": 0, "habit": 0, "preference": 0.02, "decision": 0.05, "event": 0.5}
_USUAL_DECAY = 0.1


def worth(note: Note, today: date) -> float:
    """Its importance less its decay. It may fall below zero, so that old notes keep an order."""
    latest = max(filter(None, [note.day, note.about]), default=today)
    return note.importance - _DECAY.get(note.type, _USUAL_DECAY) * max((today - latest).days, 0)
