"""Something that a sensor noticed."""

from dataclasses import dataclass, field
from datetime import datetime, tzinfo

from total_recall.core.clock import parse_time, stamp
from total_recall.core.text.digest import digest
from total_recall.core.text.display import one_line, shorten
from total_recall.core.text.storable import storable_values
from total_recall.core.text.values import flag, number
from total_recall.core.workspace.records import Record

_TITLE_KEYS = ("title", "subject", "content", "summary", "message", "text")
_SHELL_FIELDS = ("consumed", "consumer_watermark")


class BadEvent(ValueError):
    """Says which field is wrong, and what it should be."""


@dataclass(frozen=True, slots=True)
class Event:
    id: str
    source: str
    type: str
    timestamp: datetime
    importance: float = 0.5
    expires_at: datetime | None = None
    actionable: bool = False
    payload: Record = field(default_factory=dict)

    @classmethod
    def from_record(
        cls, record: Record, now: datetime, zone: tzinfo, *, source: str = "manual", id: str = ""
    ) -> "Event":
        """Redact and check a record. Unknown fields join the payload; `id` is a fallback."""
        fields = {
            key.strip().lower(): value for key, value in record.items() if key not in _SHELL_FIELDS
        }
        fields = storable_values(fields)
        payload = fields.pop("payload", None)
        if not isinstance(payload, dict):
            payload = {"text": payload} if payload else {}
        unknown = {key: value for key, value in fields.items() if key not in cls.__slots__}
        payload = unknown | payload
        if not payload and not fields.get("type"):
            raise BadEvent('it says nothing; give it a "type", or a "payload" with a "title"')
        timestamp = _time(fields, "timestamp", zone) or now
        id = str(fields.get("id") or id)
        return cls(
            id=id or f"e-{digest(repr(fields), repr(payload), stamp(timestamp))}",
            source=one_line(str(fields.get("source") or source)),
            type=one_line(str(fields.get("type") or "event")),
            timestamp=timestamp,
            importance=_importance(fields.get("importance")),
            expires_at=_time(fields, "expires_at", zone),
            actionable=flag(fields.get("actionable")),
            payload=payload,
        )

    def to_record(self) -> Record:
        times = {
            "timestamp": stamp(self.timestamp),
            "expires_at": self.expires_at and stamp(self.expires_at),
        }
        return {name: getattr(self, name) for name in self.__slots__} | times

    @property
    def title(self) -> str:
        named = next((self.payload[key] for key in _TITLE_KEYS if self.payload.get(key)), None)
        title = named or self.type.replace("_", " ").capitalize()
        if self.payload and not named:
            title += ": " + ", ".join(f"{key} {value}" for key, value in self.payload.items())
        return shorten(one_line(str(title)[:2000]), 300)

    @property
    def marked_urgent(self) -> bool:
        tags = self.payload.get("tags")
        return flag(self.payload.get("urgent")) or (isinstance(tags, list) and "urgent" in tags)


def _time(fields: Record, key: str, zone: tzinfo) -> datetime | None:
    value = fields.get(key)
    if value in (None, "", "null"):
        return None
    moment = parse_time(value, zone)
    if moment is None:
        raise BadEvent(
            f"its {key} is {shorten(repr(value), 40)}; use a time like 2031-04-08T09:15:00Z"
        )
    return moment


def _importance(value: object) -> float:
    importance = 0.5 if value is None else number(value, -1, 2, -1)
    if not 0 <= importance <= 1:
        raise BadEvent(f"its importance is {shorten(repr(value), 40)}; use a number from 0 to 1")
    return importance
