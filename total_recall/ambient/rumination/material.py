"""What a model is shown, each item under a label that it can cite, and the checks on its reply."""

import json
import re
import sqlite3
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from itertools import chain, zip_longest
from typing import TYPE_CHECKING, NamedTuple

from total_recall.ambient.outbox import will_alert
from total_recall.ambient.rumination.recorder import Recorder
from total_recall.core import limits
from total_recall.core.clock import stamp
from total_recall.core.errors import Failure, explain
from total_recall.core.origin import Origin, lowest
from total_recall.core.text.display import clip_tokens, count_tokens, digest, one_line, shorten
from total_recall.core.text.encoding import read_or_skip
from total_recall.core.text.redact import redact, redact_json, storable
from total_recall.core.text.values import fitting, strings
from total_recall.core.text.words import gist
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record
from total_recall.llm.prompts import Reply, make_prompt
from total_recall.llm.tasks import UnusableReply
from total_recall.store.document import Filters, Hit
from total_recall.store.events.agenda import key_of
from total_recall.store.events.bus import Event
from total_recall.store.events.insights import THREADS, Insight, Signal, insight_id, parse_insight
from total_recall.store.notes.notebook import working_notes

if TYPE_CHECKING:
    from total_recall.llm.client import Model

# Every agent sees what comes of this, so nodes that are kept for one of them stay out.
_MEMORIES = Filters(kinds=("message", "observation", "node", "daily-note"), audience=())
_MOST_QUERIES = 20
_PER_EVENT = 3
_MOST_PEOPLE = 3

_ITEM_TOKENS = 180
_NOTES = 120
_DAILY_LINES = 80
_KNOWN_INSIGHTS = 60
_DRAFT_FIELDS = ("thread", "content", "importance", "expires", "urgent", "tags")
_REPEATS_WITHIN = timedelta(hours=72)
_KEY = "rumination_notes"


class Item(NamedTuple):
    id: str
    text: str
    origin: Origin
    # The keys of the meetings and tasks that it tells of.
    about: tuple[str, ...] = ()
    signal: Signal = Signal()
    # That of an event, as its source gave it.
    importance: float = 0

    @classmethod
    def of_event(cls, event: Event) -> "Item":
        facts = {"title": event.title, "source": event.source, "type": event.type}
        facts |= {"at": stamp(event.timestamp), "importance": str(event.importance)}
        if event.expires_at:
            facts["expires"] = stamp(event.expires_at)
        details = {key: value for key, value in event.payload.items() if value != event.title}
        text = json.dumps(facts | {"details": details}, ensure_ascii=False)
        about = tuple(filter(None, [key_of(event)]))
        vouched = 0 if about else event.importance  # that of a meeting says only that it is near
        return cls(event.id, _clipped(text), "external", about, Signal.of(event), vouched)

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
        return Item(insight.id, text, insight.origin, insight.about, insight.signal)

    return Section("Insights", "i", [item(insight) for insight in insights])


def topics_of(sections: Iterable[Section]) -> set[str]:
    """A digest of each item that can be cited."""
    return {digest(item.text) for section in sections if section.letter for item in section.items}


def _raised(recorder: Recorder) -> list[Item]:
    """What the rules made of single events. Citing it shows that an insight repeats it."""
    return [
        Item(one.sources[0], _clipped(one.content), one.origin, one.about, one.signal)
        for one in recorder.history.live()[::-1]
        if one.built_in and len(one.sources) == 1
    ][:_KNOWN_INSIGHTS]


def _related(workspace: Workspace, events: Sequence[Event]) -> list[Item]:
    """The best memory for each event, then the second best, and so on."""
    if not events:
        return []
    from total_recall.store.search.finder import Finder  # an idle run has no use for it

    finder, queries = Finder(workspace), list(dict.fromkeys(map(_query, events)))[:_MOST_QUERIES]
    try:
        found = [finder.search(query, _MEMORIES, _PER_EVENT * 3) for query in queries]
    except (Failure, OSError, sqlite3.Error) as error:
        workspace.warn(f"went on without related memories: {explain(error)}")
        return []
    best = (list(filter(_is_worth_showing, hits))[:_PER_EVENT] for hits in found)
    items = {}
    for document, _, snippet, *_ in filter(None, chain(*zip_longest(*best))):
        day = document.timestamp.astimezone(workspace.zone).date() if document.timestamp else ""
        text = document.text if count_tokens(document.text) < _ITEM_TOKENS else snippet
        line = f"{day} ({document.kind}, origin {document.origin}) {text}"
        items[document.id] = Item(document.id, _clipped(line), document.origin)
    return list(items.values())


def _query(event: Event) -> str:
    people = strings(event.payload.get("attendees") or event.payload.get("from"))[:_MOST_PEOPLE]
    names = (re.sub("<.*", "", person[:80]) for person in people)
    return " ".join([event.title, *names])


def _is_worth_showing(hit: Hit) -> bool:
    # What was learned from an insight would come back as evidence for that insight.
    is_echo = any(id.startswith("i-") for id in hit.document.sources)
    return bool(hit.highlights) and hit.document.status == "active" and not is_echo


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


def ask_for_insights(
    workspace: Workspace, model: "Model", prompt: str, sections: Iterable[Section]
) -> tuple[list[Insight], str]:
    """The insights, the most important first, and the monologue."""
    text, labels = render(sections)

    def check(reply: Reply) -> tuple[list[Insight], str]:
        proposed = (_insight(workspace, labels, note) for note in reply[_KEY])
        insights = sorted(filter(None, proposed), key=lambda insight: -insight.importance)
        reply.held(len(insights), of=len(reply[_KEY]))
        if reply[_KEY] and not insights:
            raise UnusableReply("no insight in the reply has a text and cites what it was shown")
        monologue = one_line(redact(str(reply.get("monologue_fragment") or "")))
        return insights, shorten(monologue, limits.INSIGHT_CHARACTERS)

    return model.ask(make_prompt(workspace, prompt, text, external=True), _KEY, check)


def without_repeats(
    workspace: Workspace, proposed: list[Insight], known: Iterable[Insight]
) -> list[Insight]:
    """Drop what was said before, and let nothing that it cites alert the user twice."""
    rule = workspace.settings.thresholds.emergency
    known = list(known)
    said = {gist(insight.content) for insight in known}
    alerting = [set(insight.sources) for insight in known if will_alert(insight, rule)]
    kept = []
    per_thread: Counter[str] = Counter()
    for insight in proposed:
        sources = set(insight.sources)
        if gist(insight.content) in said or sources in alerting:
            continue
        if any(sources & others for others in alerting):
            insight = replace(insight, routine=True)
        if will_alert(insight, rule):
            alerting.append(sources)
        elif per_thread[insight.thread] >= limits.INSIGHTS_PER_THREAD:
            continue
        said.add(gist(insight.content))
        per_thread[insight.thread] += 1
        kept.append(insight)
    return kept


def _insight(workspace: Workspace, labels: Mapping[str, Item], note: Record) -> Insight | None:
    cited = re.findall(r"[^\s,\[\]]+", " ".join(strings(note.get("sources"))).lower())
    if not isinstance(note.get("content"), str) or not cited or not set(cited) <= labels.keys():
        return None
    items = [labels[label] for label in cited]
    proposed = {key: note.get(key) for key in (*_DRAFT_FIELDS, "flags", "urgency")}
    insight = parse_insight(redact_json(proposed), workspace.now(), workspace.zone)
    # The model has read what strangers wrote, so only a source can vouch for an emergency.
    if insight.is_emergency and all(item.importance < limits.EMERGENCY for item in items):
        insight = replace(insight, importance=limits.EMERGENCY - 0.01)
    thread = insight.thread if insight.thread in THREADS else "observation"
    sources = tuple(sorted({item.id for item in items}))
    insight = replace(
        insight,
        id=insight_id(thread, *sources),
        thread=thread,
        content=shorten(insight.content, limits.INSIGHT_CHARACTERS),
        tags=tuple(shorten(one_line(tag), 30) for tag in insight.tags[:5]),
        origin=lowest(["agent", *(item.origin for item in items)]),
        sources=sources,
        # Whether meetings and tasks alone are worth an alert is for the rules to say.
        routine=all(item.about for item in items),
        about=tuple(sorted({key for item in items for key in item.about})),
        signal=max(items, key=lambda item: (any(item.signal), item.importance)).signal,
        reason="the model took it for urgent" * insight.urgent,
    )
    return insight if insight.content else None
