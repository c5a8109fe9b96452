"""One thing that somebody said, as the archive holds it."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from total_recall.core.clock import parse_time, stamp
from total_recall.core.origin import PASTE_NAME, Origin, as_origin
from total_recall.core.workspace.records import Record

Role = Literal["user", "assistant"]
# A paste's id is that of its turn, with this at the end.
PASTE_ENDING = "p"


@dataclass(frozen=True, slots=True)
class Message:
    id: str  # ours: "m-" and 14 hex digits, the same in every copy of a transcript
    host: str
    session: str
    message_id: str  # its id in the transcript
    timestamp: datetime
    role: Role
    name: str
    origin: Origin
    project: str  # empty if global
    text: str

    def to_record(self) -> Record:
        return {field: getattr(self, field) for field in self.__slots__} | {
            "timestamp": stamp(self.timestamp)
        }

    @classmethod
    def from_record(cls, record: Record) -> "Message | None":
        timestamp = parse_time(record.get("timestamp"))
        if timestamp is None or not record.get("id") or not isinstance(record.get("text"), str):
            return None
        return cls(
            id=str(record["id"]),
            host=str(record.get("host") or ""),
            session=str(record.get("session") or ""),
            message_id=str(record.get("message_id") or ""),
            timestamp=timestamp,
            role="user" if record.get("role") == "user" else "assistant",
            name=str(record.get("name") or ""),
            origin=as_origin(record.get("origin"), "agent"),
            project=str(record.get("project") or ""),
            text=record["text"],
        )

    @property
    def is_pasted(self) -> bool:
        return self.origin == "external" and self.name == PASTE_NAME

    def speaker(self, user_name: str) -> str:
        return self.name or (user_name if self.role == "user" else "Assistant")
