"""Takes ids and words out of a file's text, knowing only its format.

Nothing here knows the stores one by one, so a backup or a store that is added later is reached too.
"""

import json
import re
from pathlib import Path
from typing import Any

from total_recall.forgetting.reach import Reach
from total_recall.forgetting.wording import is_spent
from total_recall.observations.note import parse_day
from total_recall.observations.notebook import read_entries, replace_entries
from total_recall.text.values import strings
from total_recall.text.words import word_set
from total_recall.workspace.records import parse_record, to_jsonl

_OUR_ID = r"\b(?:[moi]-[0-9a-f]{12,14}|(?:OBS|CHUNK)-\d{8}-\d+)\b"
# A record's own bookkeeping, which a query such as "user" must not touch.
_STRUCTURE_KEYS = word_set("""
    id host session message_id timestamp role origin project source type status kind thread sources
    key path priority root
""")
# So are these values, under any key: a query for "15" must not take a reminder's time.
_TIME = r"\d{4}-\d\d-\d\dT\d\d:[\d:.+Z-]+"
_GONE = object()


class Scrubber:
    def __init__(self, reach: Reach) -> None:
        self._ids = reach.ids()
        self._wording = reach.wording

    def mentions(self, text: str) -> bool:
        return self.lines(text) != text

    def lines(self, text: str) -> str:
        kept = (self._line(line) for line in text.split("\n"))
        return "\n".join(line for line in kept if line is not None)

    def notes(self, text: str, path: Path) -> str:
        """A note goes whole, with the lines under it."""
        doomed = {
            entry.start: (entry, list[str]())
            for entry in read_entries(text, parse_day(path.stem))
            if entry.note.id in self._ids or self.mentions(entry.lines[0])
        }
        return self.lines(replace_entries(text, doomed) if doomed else text)

    def records(self, text: str, *, whole: bool = False) -> str:
        """With `whole`, a record goes if any of it would change."""
        kept = []
        for line in text.split("\n"):
            record = parse_record(line)
            rest: Any = self._line(line) if record is None else self._value(record)
            if rest == (line if record is None else record):
                kept.append(line)
            elif rest not in (None, _GONE) and not whole:
                kept.append(rest if record is None else to_jsonl([rest]).rstrip("\n"))
        return "\n".join(kept)

    def document(self, text: str) -> str:
        try:
            value = json.loads(text)
        except ValueError:
            return self.lines(text)
        rest = self._value(value)
        if rest == value:
            return text
        return "" if rest is _GONE else json.dumps(rest, ensure_ascii=False, indent=2) + "\n"

    def _line(self, line: str) -> str | None:
        # A note that stays may still name the one that replaced it.
        visible, opening, comment = line.partition("<!--")
        linked = re.sub(r"dc:replaced_by=\S+", "", line)
        if not self._ids.isdisjoint(re.findall(_OUR_ID, linked)):
            return None
        rest = self._wording.cut_from(visible)
        if rest == visible:
            return line if "dc:" in comment else visible + opening + self._wording.cut_from(comment)
        return None if is_spent(rest) else rest + opening + comment

    def _value(self, value: Any) -> Any:
        if isinstance(value, str):
            is_path = value.startswith("/") and " " not in value
            return value if is_path or re.fullmatch(_TIME, value) else self._wording.cut_from(value)
        if isinstance(value, list):
            return [rest for item in value if (rest := self._value(item)) is not _GONE]
        return self._object(value) if isinstance(value, dict) else value

    def _object(self, value: dict[str, Any]) -> Any:
        named = (id for key in ("id", "sources", "insight") for id in strings(value.get(key)))
        if not self._ids.isdisjoint(named):
            return _GONE
        rest = {
            key: item if key in _STRUCTURE_KEYS else self._value(item)
            for key, item in value.items()
        }
        said = [
            rest[key]
            for key in ("text", "content", "fact", "reminder")
            if rest.get(key) != value.get(key)
        ]
        if "monologue_fragment" in rest and rest != value:
            rest["monologue_fragment"] = ""  # it tells of the same things in other words
        # An alert in the outbox cannot do without its insight.
        if rest.get("insight") is _GONE or any(
            isinstance(text, str) and is_spent(text) for text in said
        ):
            return _GONE
        return {key: item for key, item in rest.items() if item is not _GONE}
