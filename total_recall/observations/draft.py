"""A note as an engine proposes it, before code gives it an id, an origin and a place."""

from dataclasses import dataclass
from datetime import date


@dataclass(frozen=True, slots=True)
class Draft:
    text: str
    type: str
    importance: float
    sources: tuple[str, ...]
    about: date | None = None  # the day that it names, which may be to come
    personal: bool = False  # about the user rather than the work at hand, and so global
