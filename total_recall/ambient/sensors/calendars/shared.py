"""Meetings that are in several calendars, each of which is polled by itself."""

from collections.abc import Iterable

from total_recall.core.text.values import at
from total_recall.core.workspace.records import Record
from total_recall.store.events.bus import Event


def without_false_cancellations(events: Iterable[Event], states: Iterable[Record]) -> list[Event]:
    """`states` are those of all calendars. The last one that a meeting leaves announces that."""
    known = (each for state in states for each in state.get("known", ()))
    held = [at(each, "key") for each in known if not at(each, "cancelled")]
    return [
        event
        for event in events
        if event.type != "event_cancelled" or event.payload.get("key", "") not in held
    ]
