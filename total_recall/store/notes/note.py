"""One observation: as an engine drafts it, as its line holds it, and how much it still matters.

Decay is computed when reading, and never written back.
"""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import lru_cache

from total_recall.core.clock import parse_time
from total_recall.core.origin import Origin, as_origin
from total_recall.core.text.display import digest
from total_recall.core.text.redact import storable
from total_recall.core.text.values import number

TYPES = ("fact", "preference", "goal", "habit", "event", "rule", "context", "decision", "trap")
# These bind later sessions and outlast other notes, so only the user's own words may make them.
ORDERS = ("rule", "goal", "preference")
# The type of a line that only hints at archived notes. Its sources are their ids.
HOOK = "hook"

# The reason for which a note is in the archive, and is neither told nor found.
DROPPED = "dropped"
# The reason for one whose message has been read again by a better engine. It is only found.
REMADE = "remade"
_GLOBAL = "global"
# Each icon with the importance that it stands for on a line without tags.
ICONS = {"🔴": 7.0, "🟡": 4.5, "🟢": 2.0}
_BULLET = re.compile(r"(\s*)[-*+]\s+(?:([🔴🟡🟢])\ufe0f?\s*)?(?:(\d\d?:\d\d)\s+)?(.*)", re.DOTALL)
_TAG = re.compile(r"(?i)dc:(\w+)=(\S+)")
# All that would end a tag or its comment. Folders have spaces of every script in their names.
_SPACES = " \t\n\v\f\r\x1c\x1d\x1e\x1f\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000"
_ESCAPES = {
    character: f"%{character.encode().hex('%').upper()}"
    for character in ("%", "<", ">", *_SPACES, *map(chr, range(0x2000, 0x200B)))
}
_ESCAPE_TABLE = str.maketrans(_ESCAPES)
# Tags that hold a word of ours, in any case.
_WORDS = ("type", "origin", "status", "ttl")
_RULE_WORDS = r"(?i)\b(?:always|never|must|policy)\b"

_DECAY = {
    **dict.fromkeys(("rule", "goal", "habit"), 0.0),
    "preference": 0.02,
    "trap": 0.03,
    "decision": 0.05,
    "event": 0.5,
}
_USUAL_DECAY = 0.1
# How the note of a recurring request begins.
OFTEN_ASKS = "often asks for things like "
_DAYS_TO_LIVE = {
    "rule": math.inf,
    "goal": 365,
    "habit": 365,
    "preference": 180,
    "decision": 180,
    "trap": 180,
    "context": 30,
    "event": 14,
}
_USUAL_DAYS_TO_LIVE = 90
_BELOW_EVERY_NOTE = 1e6
_NEVER_ARCHIVED_FROM = 9
# Each further session in which a thing is said adds this to its worth, up to so many.
_WORTH_OF_A_REPEAT, _COUNTED_SESSIONS = 0.5, 8


@dataclass(frozen=True, slots=True)
class Draft:
    """What an engine proposes, before code gives it an id, an origin and a place."""

    text: str
    type: str
    importance: float
    sources: tuple[str, ...]
    about: date | None = None  # the day that it names, which may be to come
    personal: bool = False  # about the user rather than the work at hand, and so global
    # The user said or accepted it, although it also cites the agent.
    is_the_users: bool = False
    # If not, it becomes a note only where it changes one.
    is_sure: bool = True
    # Other sessions in which the same was said.
    sessions: frozenset[str] = frozenset()


@dataclass(frozen=True, slots=True)
class Note:
    id: str
    day: date | None  # when it was said
    time: str  # HH:MM, or empty
    text: str
    type: str
    importance: float
    about: date | None
    origin: Origin
    project: str  # empty if global
    sources: tuple[str, ...]
    # Every `dc:` pair of its comment, also those that have no field here.
    tags: Mapping[str, str] = field(default_factory=dict)

    @property
    def icon(self) -> str:
        return "🔴" if self.importance >= 6 else "🟡" if self.importance >= 3 else "🟢"

    @property
    def replaced_by(self) -> str:
        return self.tags.get("replaced_by", "")

    @property
    def is_hook(self) -> bool:
        return self.type == HOOK and bool(self.sources)

    @property
    def is_pinned(self) -> bool:
        return self.tags.get("ttl") == "never"

    @property
    def said(self) -> tuple[date, str]:
        """Sorts notes from old to new."""
        return self.day or self.about or date.min, self.time.zfill(5)

    @property
    def sessions(self) -> set[str]:
        """A mark for each session in which it was said."""
        return set(self.tags.get("sessions", "").split(",")) - {""}

    @property
    def last_day(self) -> date | None:
        """When it was last said."""
        return max(filter(None, [self.day, written_day(self.tags.get("last", ""))]), default=None)

    def strengthened_by(self, repeat: "Note") -> "Note":
        tags = {**self.tags, "sessions": session_tag(self.sessions | repeat.sessions)}
        if repeat.last_day and repeat.last_day > (self.last_day or date.max):
            tags["last"] = str(repeat.last_day)
        return replace(self, tags={key: value for key, value in tags.items() if value})

    def is_protected(self, today: date) -> bool:
        """Rules, open goals and dates to come are never archived for their age."""
        is_open_goal = self.type == "goal" and self.tags.get("status") != "done"
        is_ahead = self.about is not None and self.about >= today and self.about != self.day
        return self.type == "rule" or is_open_goal or is_ahead or self.is_pinned

    def meaning(self) -> str:
        """The same for copies. The same words about another day are no copy."""
        from total_recall.core.text.words import gist

        is_dated = self.type == "event" or self.about not in (None, self.day)
        when = str(self.about or self.day) if is_dated else ""
        return digest(
            self.project, when, gist(self.text), str(self.origin == "external"), length=16
        )

    def line(self) -> str:
        tags = {
            "type": self.type,
            "importance": str(round(float(self.importance), 2)),
            "date": str(self.about or self.day or ""),
            "id": self.id,
            "origin": self.origin,
            "project": self.project or _GLOBAL,
            "sources": ",".join(self.sources),
        }
        tags |= {key: value for key, value in self.tags.items() if key not in tags}
        return " ".join(filter(None, ["-", self.icon, self.time, self.text, tag_comment(tags)]))


def parse_note(line: str, day: date | None, defaults: Mapping[str, str]) -> Note:
    """Make the best of any line, without the secrets that somebody may have typed into it.

    `defaults` are tags that stood on a line of their own above it.
    """
    visible, tags = split_tags(line)
    tags = {**defaults, **tags}
    bullet = _BULLET.match(visible)
    icon, time, text = bullet.group(2, 3, 4) if bullet else ("", "", visible)
    text = text.strip()
    project = tags.get("project", _GLOBAL)
    return Note(
        id=tags.get("id") or f"o-{digest(str(day), text)}",
        day=day,
        time=time or "",
        text=storable(text),
        type=tags.get("type") or ("rule" if re.search(_RULE_WORDS, text) else "fact"),
        importance=number(tags.get("importance"), 0, 10, ICONS.get(icon, 5.0)),
        about=written_day(tags.get("date", "")),
        origin=as_origin(tags.get("origin"), "agent"),
        project="" if project.lower() == _GLOBAL else project,
        sources=tuple(filter(None, tags.get("sources", "").split(","))),
        tags=tags,
    )


def session_tag(marks: Iterable[str]) -> str:
    return ",".join(sorted(marks)[:_COUNTED_SESSIONS])


def note_words(line: str) -> str:
    """What a line says, as it is written: without its bullet, icon, time and tags."""
    visible = split_tags(line)[0]
    bullet = _BULLET.match(visible)
    return (bullet[4] if bullet else visible).strip()


def split_tags(line: str) -> tuple[str, dict[str, str]]:
    """A line without its `dc:` comment, and the comment's pairs. It may have been cut off."""
    visible, opening, comment = line.rpartition("<!--")
    comment, _, after = comment.partition("-->")
    if not opening or "dc:" not in comment.lower():
        return line, {}
    tags = {key.lower(): value for key, value in _TAG.findall(comment)}
    tags |= {key: tags[key].lower() for key in _WORDS if key in tags}
    if "%" in comment:
        tags = {key: _unescape(value) if "%" in value else value for key, value in tags.items()}
    return visible + after, tags


def split_speaker(text: str) -> tuple[str, str]:
    """The built-in engine writes "Ana: …"."""
    named = re.match(r"(\w[\w .'-]{0,40}): ", text)
    return (named[1], text[named.end() :]) if named else ("", text)


@lru_cache(maxsize=1024)
def parse_day(text: str) -> date | None:
    match = re.search(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)", text)
    try:
        return date(*map(int, match.groups())) if match else None
    except ValueError:
        return None


def written_day(text: str) -> date | None:
    """In any spelling that has its year and reads only one way."""
    if day := parse_day(text):
        return day
    moment = parse_time(text) if text and re.search(r"\d{4}", text) else None
    return moment and moment.date()


def tag_comment(tags: Mapping[str, str]) -> str:
    pairs = (f"dc:{key}={value.translate(_ESCAPE_TABLE)}" for key, value in tags.items() if value)
    return f"<!-- {' '.join(pairs)} -->"


def _unescape(value: str) -> str:
    for character, escape in reversed(_ESCAPES.items()):
        value = value.replace(escape, character)
    return value


def note_id(text: str, sources: Sequence[str], *, by_engine: bool) -> str:
    """Made of its words, so that an edit shows."""
    return f"o-{digest(text, *sources, *['built-in'] * by_engine)}"


def is_built_in(note: Note) -> bool:
    return bool(note.sources) and note.id == note_id(note.text, note.sources, by_engine=True)


def worth(note: Note, today: date) -> float:
    """Its importance less its decay. It may fall below zero, so that old notes keep an order."""
    daily_decay = 0 if note.is_pinned else _DECAY.get(note.type, _USUAL_DECAY)
    trust = -2 if is_doubtful(note) else 1 if _confidence(note) > 0.7 else 0
    repeats = _WORTH_OF_A_REPEAT * max(len(note.sessions) - 1, 0)
    left = note.importance + trust + repeats - daily_decay * _age(note, today)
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
    latest = max(filter(None, [note.last_day, note.about]), default=today)
    return max((today - latest).days, 0)


def _own_ttl(note: Note) -> str:
    return note.tags.get("ttl", "").lower().removesuffix("days").removesuffix("d")


def _confidence(note: Note) -> float:
    return number(note.tags["confidence"], 0, 1, 0.5) if "confidence" in note.tags else 0.5
