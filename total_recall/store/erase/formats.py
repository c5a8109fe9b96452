"""Goes through a text of each format, and puts each of its items to a visitor.

The same walk first lists the items and then erases some, so nothing can go that was not listed.
Ids, times, speakers and tags are never part of an item's text.
"""

import json
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from datetime import date, time
from pathlib import Path
from typing import Any

from total_recall.core.clock import parse_time
from total_recall.core.text.digest import digest
from total_recall.core.text.front_matter import split, with_values
from total_recall.core.text.markers import FORGOTTEN
from total_recall.core.text.plain_yaml import BadYaml
from total_recall.core.text.spelling import normal_key
from total_recall.core.text.storable import storable_values
from total_recall.core.text.values import strings
from total_recall.core.text.words import word_set
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record, parse_record, to_jsonl
from total_recall.store.erase.inventory import TRACE, Item
from total_recall.store.events.bus import Bus
from total_recall.store.events.event import BadEvent, Event
from total_recall.store.events.insights import parse_insight
from total_recall.store.messages.message import Message
from total_recall.store.notes.note import Note, note_words, parse_day, split_speaker
from total_recall.store.notes.notebook import Entry, header_day, read_entries, replace_entries
from total_recall.store.proposals import parse_proposal
from total_recall.store.reminders import id_of_reminder
from total_recall.store.search.sources import daily_blocks
from total_recall.store.topics import line_id
from total_recall.store.vault.erasing import without_wikilinks
from total_recall.store.vault.node import UNDATED, title_of
from total_recall.store.vault.reading import node_from
from total_recall.store.vault.slugs import as_slug

# Returns an item's text as it should be from now on, or None if the item is to go.
Visit = Callable[[Item], str | None]

_OUR_ID = r"\b(?:[moi]-[0-9a-f]{12,14}p?|(?:OBS|CHUNK)-\d{8}-\d+)\b"
_LINKS = ("supersedes", "superseded_by", "contradicts", "related", "x_sources")
# The keys of JSON and of front matter that say how a thing is treated, and not what it says.
_LABELS = word_set("""
    id host session message_id timestamp role origin project source type status kind thread sources
    key path priority root tags model stage insight about nodes
    slug category title modality immutable schema_version confidence importance created updated
    last_accessed decay sentiment_polarity sentiment_target predicate routes_to_skills
""")
_TIME_OR_PATH = r"\d{4}-\d\d-\d\d(?:T\d\d:[\d:.+Z-]+)?|/\S*"
# The keys under which a record has what it says. It goes if that does.
_SAYING = ("text", "content", "fact", "reminder", "topic")
# What stands before the words of a line: a log's time and command, or a mark of Markdown.
_LINE_START = r"\[\d[^\]]*\] \[[\w-]+\] |\s*(?:[-*+]|#{1,6}) +|\*\*[\w ]+\*\*: "
_BLOCK_LABEL = r"\*\*(?!Topic)[\w ]{1,20}\*\*: |## (?:OBS|CHUNK)-|### Consolidated Finding"
_GONE = object()


class Walk:
    """Each method takes a text or a record, and returns it with the visitor's changes."""

    def __init__(
        self,
        workspace: Workspace,
        visit: Visit,
        name: str,
        nodes: Collection[str] = (),
        *,
        is_copy: bool = False,
    ) -> None:
        """`name` is the file's. `nodes` are the ids that no link may name any longer."""
        self._workspace = workspace
        self._visit = (lambda item: visit(item._replace(is_copy=True))) if is_copy else visit
        self._name = name
        self._nodes = nodes
        self._is_copy = is_copy

    def messages(self, text: str) -> str:
        return self._records(text, self.message)

    def message(self, record: Record) -> Record | None:
        if (found := Message.from_record(record)) is None:
            return self._object(record)
        speaker = found.speaker(self._workspace.settings.profile.primary_user_name)
        rest = self._visit(
            Item(
                found.id,
                "message",
                found.text,
                project=found.project,
                session=found.session,
                origin=found.origin,
                time=found.timestamp.timestamp(),
                speaker=" ".join(speaker.split()),
                type=found.role,
            )
        )
        return None if rest is None else record | {"text": rest}

    def notes(self, text: str, day: date | None = None, kind: str = "observation") -> str:
        """A note that goes takes the lines under it along, so each of them cites it."""
        lines, changes = text.split("\n"), {}
        entries = read_entries(text, day)
        taken = {entry.start + n for entry in entries for n in range(len(entry.lines))}
        for number, line in enumerate(lines):
            is_label = header_day(line.strip()) or re.match(_BLOCK_LABEL, line)
            if number not in taken and not is_label and (number or not line.startswith("# ")):
                lines[number] = self._line(line) or ""
        for entry in entries:
            parents = [(), *[(entry.note.id,)] * len(entry.children)]
            kept = [
                self._note(*one, kind)
                for one in zip(entry.notes, entry.lines, parents, strict=True)
            ]
            if kept[0] is None:
                entry = _with_its_block(entry, lines)
            if kept != entry.lines:
                changes[entry.start] = entry, list(filter(None, kept))
        return replace_entries("\n".join(lines), changes) if changes else "\n".join(lines)

    def prose(self, text: str, name: str) -> str:
        """A file of the user's own, in the blocks that `recall` shows."""
        kept, said = [], self._epoch(parse_day(name))
        for block in daily_blocks(text, name):
            marker, _, title = block.heading.strip().partition(" ")
            heading = block.heading
            if title and not parse_day(title):
                rest = self._visit(Item(self._name, "heading", title, time=said))
                heading = heading if rest == title else f"{marker} {rest or FORGOTTEN}"
            body: str | None = block.body
            if block.id:
                written = block.body.strip()
                rest = self._visit(Item(block.id, "daily-note", written, origin="agent", time=said))
                body = rest and block.body.replace(written, rest)
            if heading or body is not None:
                kept += [heading, body or "", block.gap]
            elif kept and (len(block.gap) > len(kept[-1]) or not block.gap):
                kept[-1] = block.gap or "\n"
        return "".join(kept)

    def node_file(self, text: str, name: str) -> str | None:
        """`name` is its path within the vault."""
        try:
            document = split(text)
            values = document.values()
            rest = self.node(values, document.body, name)
        except (BadYaml, ValueError):
            return self.prose(text, name)
        if rest is None:
            return None
        changes = {key: value for key, value in rest[0].items() if values.get(key) != value}
        document = with_values(document, changes) if changes else document
        return "".join(document._replace(body=rest[1]))

    def node(self, values: Record, body: str, name: str) -> tuple[Record, str] | None:
        node = node_from(storable_values(values), body, Path(), name, UNDATED)
        # As it is written, since a secret that was typed into it can be forgotten too.
        written = body.strip()
        has_own_title = node.text != node.body.strip()
        text = f"{node.title}\n\n{written}".strip() if has_own_title else written
        said = node.created.timestamp()
        rest = self._visit(
            Item(node.id, "node", text, node.sources, node.project, origin=node.origin, time=said)
        )
        if rest is None or (self._is_copy and node.id in self._nodes):
            return None
        values = {key: self._node_value(key, value) for key, value in values.items()}
        if rest != text:
            title, _, words = rest.partition("\n\n") if has_own_title else ("", "", rest)
            words = re.sub(rf"^(?:\s*{re.escape(FORGOTTEN)})+\s*", "", words)  # it is the title
            body = body.replace(written, words)
            if "title" in values and title not in ("", FORGOTTEN):
                values["title"] = title
            elif "title" in values:
                title = title_of(words)
                values |= {"title": title, "x_auto_title": digest(title, length=6)}
        return values, without_wikilinks(self._nodes, body) or ""

    def proposal(self, text: str, path: Path) -> str | None:
        if (found := parse_proposal(text, path)) is None:
            return self.lines(text)
        sources = (*found.notes, *found.messages)
        if self._visit(Item(found.id, "proposal", found.text, sources, found.project)) is None:
            return None
        head, heading, evidence = text.partition("\n## Evidence\n")
        quotes, ending, advice = evidence.partition("\n## Review")
        return head + heading + self.lines(quotes) + ending + advice

    def draft(self, text: str) -> str | None:
        """It is one thing, and is named after it."""
        sources = tuple(re.findall(_OUR_ID, text))
        return self._visit(Item(self._name, "draft", text, sources, origin="agent")) and text

    def events(self, text: str) -> str:
        """A changed line would be a new event to the bus's readers, so a line goes whole."""
        lines = list(Bus(self._workspace).each_line(text))
        kept = [line for line, event in lines if self._keeps_event(line, event)]
        return text if len(kept) == len(lines) else "".join(kept)

    def entries(self, text: str, kind: str = TRACE) -> str:
        """JSONL whose lines are reminders, topics, runs of rumination, or anything else."""
        return self._records(text, lambda record: self._object(record, kind))

    def document(self, text: str) -> str | None:
        try:
            value = json.loads(text)
        except (ValueError, RecursionError):
            return self.lines(text)
        rest = self._value(value)
        if rest == value:
            return text
        return None if rest is _GONE else json.dumps(rest, ensure_ascii=False, indent=2) + "\n"

    def lines(self, text: str) -> str:
        try:
            head = text.removesuffix(split(text).body)
        except BadYaml:
            head = ""
        kept = (self._line(line) for line in text[len(head) :].split("\n"))
        return head + "\n".join(line for line in kept if line is not None)

    def record(self, record: Record) -> Record | None:
        """A line of an export."""
        kind, id = record.get("kind"), str(record.get("id"))
        if kind == "message":
            return self.message(record)
        if kind == "node":
            rest = self.node(record["front_matter"] | {"slug": id}, record["body"], "note.md")
            values = {
                key: value for key, value in (rest[0] if rest else {}).items() if value is not None
            }
            return rest and record | {"front_matter": values, "body": rest[1]}
        if kind == "note":
            text = self.notes(record["text"], parse_day(record["day"] or "")).strip()
            return record | {"text": text} if text else None
        if kind == "file":
            text = self.shared_file(record["text"], id) or ""
            return record | {"text": text} if text.strip() else None
        if kind == "event":
            return record if self._keeps_event("", self._event(record["entry"], id)) else None
        if kind in ("insights", "reminder", "topic"):
            entry = self._object(record["entry"], kind.removesuffix("s"))
            return entry and record | {"entry": entry}
        return record

    def exported(self, text: str) -> str:
        return self._records(text, self.record)

    def shared_file(self, text: str, name: str) -> str | None:
        """A Markdown file, by its name within memory."""
        if name.startswith("archive"):
            return self.notes(text, parse_day(Path(name).stem))
        if name == "persona.md":
            return self.notes(text, kind="persona line")
        if name.startswith("drafts/"):
            return self.draft(text)
        if name.startswith("inbox/"):
            return (
                self.lines(text) if (without_wikilinks(self._nodes, text) or "") == text else None
            )
        return text if name.startswith("state/") else self.prose(text, name)

    def _note(self, note: Note, line: str, parents: tuple[str, ...], kind: str) -> str | None:
        written = note_words(line)
        is_made = note.sources and not note.is_hook and note.type != "chunk"
        speaker, text = split_speaker(written) if is_made else ("", written)
        summaries = re.findall(r"#(CHUNK-[\d-]+)\]", line)
        rest = self._visit(
            Item(
                note.id,
                kind,
                text,
                (*note.sources, *parents, *summaries),
                note.project,
                merged_into=note.tags.get("merged_into", ""),
                origin=note.origin if kind == "observation" else "user",
                time=self._epoch(note.day, note.time),
                speaker=speaker,
                type=note.type,
            )
        )
        return None if rest is None else line.replace(text, rest, 1)

    def _node_value(self, key: str, value: Any) -> Any:
        if key in _LINKS:
            return self._without_links(value)
        if key in _LABELS or not isinstance(value, str | list | dict):
            return value
        is_label = key.startswith("x_") and isinstance(value, str) and " " not in value
        rest = value if is_label or key in ("subject", "object") else self._value(value)
        return None if rest is _GONE else rest

    def _without_links(self, value: Any) -> Any:
        if isinstance(value, list):
            return [rest for item in value if (rest := self._without_links(item)) not in (None, [])]
        kept = [id for id in str(value).split(",") if as_slug(id) not in self._nodes]
        return value if len(kept) == len(str(value).split(",")) else ",".join(kept) or None

    def _event(self, entry: Record, id: str) -> Event | None:
        try:
            return Event.from_record(entry, self._workspace.now(), self._workspace.zone, id=id)
        except BadEvent:
            return None

    def _keeps_event(self, line: str, event: Event | None) -> bool:
        if event is None:
            return self._line(line) == line
        # From the line, which holds whatever redaction would hide.
        written = parse_record(line) or event.payload
        own = {
            key: value for key, value in written.items() if not line or key not in Event.__slots__
        }
        text = "\n".join(dict.fromkeys([event.title, *_texts_in([own, written.get("payload")])]))
        said = event.timestamp.timestamp() if "timestamp" in written or not line else 0
        sources = tuple(strings(event.payload.get("sources")))  # of a look-up
        return (
            self._visit(Item(event.id, "event", text, sources, origin="external", time=said))
            is not None
        )

    def _line(self, line: str) -> str | None:
        start = marker[0] if (marker := re.match(_LINE_START, line)) else ""
        words, opening, comment = line[len(start) :].rpartition(" <!-- dc:")
        words, comment = (words, opening + comment) if opening else (comment, "")
        # A note that stays may still name the one that replaced it.
        cited = tuple(re.findall(_OUR_ID, re.sub(r"dc:replaced_by=\S+", "", line)))
        if not cited and not re.search(r"\w", words):
            return line
        rest = self._visit(Item(self._name, TRACE, words, cited))
        return None if rest is None else start + rest + comment

    def _records(self, text: str, walk: Callable[[Record], Record | None]) -> str:
        kept: list[str | None] = []
        for line in text.split("\n"):
            if (record := parse_record(line)) is None:
                kept.append(self._line(line))
            elif (rest := walk(record)) is not None:
                kept.append(line if rest == record else to_jsonl([rest]).rstrip("\n"))
        return "\n".join(line for line in kept if line is not None)

    def _value(self, value: Any, kind: str = TRACE) -> Any:
        if isinstance(value, str) and value and not re.fullmatch(_TIME_OR_PATH, value):
            return self._visit(Item(self._name, TRACE, value)) or FORGOTTEN
        if isinstance(value, list):
            return [rest for item in value if (rest := self._value(item, kind)) is not _GONE]
        if isinstance(value, dict):
            rest = self._object(value, kind)
            return _GONE if rest is None else rest
        return value

    def _object(self, value: Record, kind: str = TRACE) -> Record | None:
        keys = {normal_key(key): key for key in value}
        said = next(
            (keys[key] for key in _SAYING if isinstance(value.get(keys.get(key, "")), str)), None
        )
        item = self._item_of(
            {name: value[key] for name, key in keys.items()}, value.get(said or ""), kind
        )
        words = self._visit(item) if item.text or item.sources else ""
        if words is None:
            return None
        inner = kind if "rumination_notes" in value else TRACE
        rest = {
            key: words if key == said else self._field(key, each, inner)
            for key, each in value.items()
        }
        if rest.get("insight") is _GONE:  # an alert in the outbox cannot do without it
            return None
        if "monologue_fragment" in rest and rest != value:
            rest["monologue_fragment"] = ""  # it tells of the same things in other words
        return {key: each for key, each in rest.items() if each is not _GONE}

    def _field(self, key: str, value: Any, kind: str) -> Any:
        is_label = normal_key(key) in _LABELS - {"title"} and not isinstance(value, dict)
        return value if is_label else self._value(value, kind)

    def _item_of(self, fields: Record, text: str | None, kind: str) -> Item:
        def cited(*keys: str) -> tuple[str, ...]:
            return tuple(id for key in keys for id in strings(fields.get(key)))

        project, created = (
            str(fields.get("project") or ""),
            fields.get("created_at") or fields.get("created"),
        )
        said = (parse_time(created) or UNDATED).timestamp()
        if text and kind == "insight":
            found = parse_insight(fields, self._workspace.now(), self._workspace.zone)
            return Item(found.id, kind, text, found.sources, origin=found.origin)
        if text and kind == "reminder":
            return Item(id_of_reminder(fields), kind, text, cited("insight"), time=said)
        if text and kind == "topic":  # it counts as citing its results and the topic behind it
            return Item(line_id(fields), kind, text, cited("nodes", "root"), time=said)
        return Item(self._name, TRACE, text or "", cited("id", "sources", "insight"), project)

    def _epoch(self, day: date | None, clock: str = "") -> float:
        if day is None:
            return 0
        moment = parse_time(f"{day}T{clock.zfill(5) if clock else time()}", self._workspace.zone)
        return moment.timestamp() if moment else 0


def _with_its_block(entry: Entry, lines: list[str]) -> Entry:
    """A summary, or a note in the shell version's archive, has a heading and labels of its own."""
    heading = f"## {entry.note.id}"
    above = range(entry.start - 1, max(entry.start - 15, -1), -1)
    start = next((number for number in above if lines[number].strip() == heading), None)
    if start is None:
        return entry
    end = entry.start + len(entry.lines)
    end += 3 * (lines[end : end + 3] == ["", "---", ""] and end + 3 < len(lines))
    return replace(entry, start=start, lines=lines[start:end])


def _texts_in(value: Any) -> Iterable[str]:
    if isinstance(value, Mapping):
        value = [each for key, each in value.items() if key not in ("key", "sources", "tags")]
    if isinstance(value, list):
        return [text for each in value for text in _texts_in(each)]
    return [value] if isinstance(value, str) and not re.fullmatch(_TIME_OR_PATH, value) else []
