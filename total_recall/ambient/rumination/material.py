"""What a model is shown: events and their background, each item under a label that it can cite."""

import json
from collections.abc import Iterable, Sequence
from datetime import timedelta
from typing import NamedTuple

from total_recall.ambient.rumination.recorder import Recorder
from total_recall.core.clock import stamp
from total_recall.core.origin import Origin
from total_recall.core.text.display import clip_tokens, count_tokens, digest, one_line
from total_recall.core.text.encoding import read_or_skip
from total_recall.core.text.redact import storable
from total_recall.core.text.values import fitting
from total_recall.core.workspace.home import Workspace
from total_recall.store.events.agenda import key_of
from total_recall.store.events.bus import Event
from total_recall.store.events.insights import Insight
from total_recall.store.notes.notebook import working_notes

_ITEM_TOKENS = 180
_NOTES = 120
_DAILY_LINES = 80
_KNOWN_INSIGHTS = 60
_DRAFT_FIELDS = ("thread", "content", "importance", "expires", "urgent", "tags")
_REPEATS_WITHIN = timedelta(hours=72)


class Item(NamedTuple):
    id: str
    text: str
    origin: Origin
    # The keys of the meetings and tasks that it tells of.
    about: tuple[str, ...] = ()

    @classmethod
    def of_event(cls, event: Event) -> "Item":
        facts = {"title": event.title, "source": event.source, "type": event.type}
        facts |= {"at": stamp(event.timestamp), "importance": str(event.importance)}
        if event.expires_at:
            facts["expires"] = stamp(event.expires_at)
        details = {key: value for key, value in event.payload.items() if value != event.title}
        text = json.dumps(facts | {"details": details}, ensure_ascii=False)
        return cls(event.id, _clipped(text), "external", tuple(filter(None, [key_of(event)])))

    def tokens(self) -> int:
        return count_tokens(self.text) + 2


class Section(NamedTuple):
    heading: str
    # Starts each item's label. Without one, the items cannot be cited.
    letter: str
    items: list[Item]


def background(
    workspace: Workspace, recorder: Recorder, events: Sequence[Event] = ()
) -> list[Section]:
    """Each section has its most useful items first."""
    related = _related(workspace, events)
    shown = {item.id for item in related}
    notes = [item for item in _notes(workspace) if item.id not in shown]
    return [
        Section("Already raised with the user", "r", _raised(recorder)),
        Section("Memories that may bear on the events", "m", related),
        Section("Notes from conversations", "n", notes),
        Section("Today's note", "d", _daily_note(workspace)),
        Section("Already known", "", _known(workspace, recorder)),
    ]


def drafts_section(insights: Iterable[Insight]) -> Section:
    def item(insight: Insight) -> Item:
        note = insight.to_note() | {"urgent": insight.urgent}
        text = json.dumps({key: note[key] for key in _DRAFT_FIELDS}, ensure_ascii=False)
        return Item(insight.id, text, insight.origin, insight.about)

    return Section("Insights", "i", [item(insight) for insight in insights])


def topics_of(sections: Iterable[Section]) -> set[str]:
    """A digest of each item that can be cited."""
    return {digest(item.text) for section in sections if section.letter for item in section.items}


def _raised(recorder: Recorder) -> list[Item]:
    """What the rules made of single events. Citing it shows that an insight repeats it."""
    return [
        Item(insight.sources[0], _clipped(insight.content), insight.origin, insight.about)
        for insight in recorder.history.live()[::-1]
        if insight.built_in and len(insight.sources) == 1
    ][:_KNOWN_INSIGHTS]


def _related(workspace: Workspace, events: Sequence[Event]) -> list[Item]:
    if not events:
        return []
    from total_recall.ambient.rumination.related import related_memories  # slow to load

    items = []
    for document, _, snippet, _ in related_memories(workspace, events):
        day = document.timestamp.astimezone(workspace.zone).date() if document.timestamp else ""
        text = document.text if count_tokens(document.text) < _ITEM_TOKENS else snippet
        line = f"{day} ({document.kind}, origin {document.origin}) {text}"
        items.append(Item(document.id, _clipped(line), document.origin))
    return items


def _notes(workspace: Workspace) -> list[Item]:
    notes = [
        note for note in working_notes(workspace.paths, workspace.warn) if not note.replaced_by
    ]
    newest = sorted(notes, key=lambda note: note.said)[::-1][:_NOTES]
    return [
        Item(note.id, _clipped(f"{note.day or ''} {note.text}"), note.origin) for note in newest
    ]


def _daily_note(workspace: Workspace) -> list[Item]:
    path = workspace.paths.daily_note(workspace.today())
    text = storable(read_or_skip(path, workspace.warn))
    lines = [line for line in text.splitlines() if line.strip()][::-1][:_DAILY_LINES]
    return [
        Item(f"{path.name}#{digest(line, length=6)}", _clipped(line), "agent") for line in lines
    ]


def _known(workspace: Workspace, recorder: Recorder) -> list[Item]:
    recent = recorder.history.since(workspace.now() - _REPEATS_WITHIN)[::-1]
    texts = [
        *(f"To ask about later: {record.get('why')}" for record in recorder.follow_ups.pending),
        *(one.content for one in recent if not one.built_in or len(one.sources) != 1),
    ]
    return [Item("", _clipped(text), "external") for text in texts[:_KNOWN_INSIGHTS]]


def within(sections: list[Section], tokens: int) -> list[Section]:
    """Share the room evenly. What a short section leaves goes to the longer ones."""
    fitted = {}
    by_size = sorted(sections, key=lambda section: sum(item.tokens() for item in section.items))
    for done, section in enumerate(by_size):
        items = fitting(section.items, Item.tokens, tokens // (len(sections) - done))
        tokens -= sum(item.tokens() for item in items)
        fitted[section.heading] = section._replace(items=items)
    return [fitted[section.heading] for section in sections]


def render(sections: Iterable[Section]) -> tuple[str, dict[str, Item]]:
    """The text, and the items by label."""
    lines, labels = [], {}
    for heading, letter, items in sections:
        lines += [f"\n## {heading}"] if items else []
        for number, item in enumerate(items, 1):
            if letter:
                labels[f"{letter}{number}"] = item
            lines.append(f"[{letter}{number}] {item.text}" if letter else f"- {item.text}")
    return "\n".join(lines), labels


def _clipped(text: str) -> str:
    return one_line(clip_tokens(text, _ITEM_TOKENS))
