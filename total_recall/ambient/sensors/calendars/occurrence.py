"""One appointment, with its recurrence worked out."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime

from total_recall.ambient.sensors.reading import clean
from total_recall.core import limits

UNTITLED = "(no title)"


@dataclass(frozen=True)
class Occurrence:
    # The same after a move or a change of title.
    id: str
    # What the occurrences of a recurring event share.
    series: str
    title: str
    start: datetime
    end: datetime
    all_day: bool
    location: str
    attendees: list[str]
    busy: bool
    # How the shell version recognised an unchanged event.
    shell_hash: str = ""

    def overlaps(self, start: datetime, end: datetime) -> bool:
        return self.start < end and (self.end > start or self.start == start)


@dataclass
class Window:
    """What takes place between two times. Cancelled occurrences are left out."""

    occurrences: list[Occurrence] = field(default_factory=list)
    # What is wrong with each series that could not be read.
    unreadable: dict[str, str] = field(default_factory=dict)


def people(names_and_addresses: Iterable[tuple[object, object]]) -> list[str]:
    """Each person once, as "Name <address>"."""
    found: dict[str, str] = {}
    for name, address in names_and_addresses:
        if address:
            key = clean(address).lower()  # in lower case, a secret may no longer look like one
            found[key] = found.get(key) or str(name or "")
    named = (f"{name or address} <{address}>" for address, name in found.items())
    return [clean(person) for person in named][: limits.ATTENDEES]
