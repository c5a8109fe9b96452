"""Finds notes that share a subject, sums each topic up, and leaves hints at what was archived."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial
from itertools import groupby

from total_recall.core import limits
from total_recall.core.origin import lowest
from total_recall.core.text.display import clip_tokens, count_tokens, counted, digest, shorten
from total_recall.core.text.encoding import read_text
from total_recall.core.text.values import fitting
from total_recall.core.text.words import stem, word_set, words
from total_recall.core.workspace.home import Layout, Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.llm.client import Model
from total_recall.llm.grounding import is_grounded
from total_recall.llm.prompts import Reply, make_prompt
from total_recall.llm.routes import warn_if_withheld
from total_recall.llm.tasks import Task, UnusableReply
from total_recall.memory.consolidate.rules import Consolidation
from total_recall.store.notes.note import (
    HOOK,
    Note,
    is_expired,
    split_speaker,
    split_tags,
    tag_comment,
    worth,
)
from total_recall.store.notes.notebook import (
    HEADER_TOKENS,
    archived_notes,
    by_project,
    copyable,
    keywords,
    line_tokens,
    readable,
    statement,
    visible_tokens,
)

_FEWEST_NOTES = 3
_MOST_NOTES = 12
# A word in more of a project's notes than this is its daily vocabulary.
_COMMON_SHARE = 0.1
_NAME_WORDS = 3
_NAMES_NOTHING = r"\d[\d:.,/-]*(?:am|pm|st|nd|rd|th)?|\w{3,}(?:ed|ly)|\w*day|\w+'\w\w"
_ANY_SUBJECT = word_set("""
    user assistant prefer decide decision chose goal run ran week month year two three morning
    evening tomorrow sent add fix hold cost pay paid buy bought
""")

_SELECTED = 2
_NOTE_TOKENS = 60
_FINDING_TOKENS = 80
_BATCH_TOKENS = 6000

_SHARE_OF_TARGET = 0.1
_NOTES_NAMED = 4
_WORDS = 12
_WORDS_PER_NOTE = 5
_WORD_CHARACTERS = 30
_FINDING_CHARACTERS = 160
# Importance of 9 or more would keep a hook for ever.
_MOST_IMPORTANCE = 8


@dataclass(frozen=True)
class Topic:
    name: str
    notes: list[Note]  # oldest first; of one project, and all or none from outside

    @property
    def days(self) -> list[date]:
        return sorted({note.said[0] for note in self.notes})


def scope(note: Note) -> tuple[str, bool]:
    """Notes that differ in this never share a line or a prompt."""
    return note.project, note.origin == "external"


def find_topics(candidates: Sequence[Note], recent: Sequence[Note], names: str) -> list[Topic]:
    """`recent` tells which words are common. `names` are those of the user and the agent."""
    groups = defaultdict(list)
    distinct = {note.id: note for note in candidates}  # a line may have been pasted twice
    for note in sorted(distinct.values(), key=lambda note: note.said):
        groups[scope(note)].append(note)
    topics: list[Topic] = []
    for (project, _), notes in groups.items():
        if len(notes) >= _FEWEST_NOTES:
            common = _common_words([note for note in recent if note.project == project])
            topics += _topics(notes, common | set(map(stem, [*words(names), *_ANY_SUBJECT])))
    return topics


def _common_words(notes: Sequence[Note]) -> set[str]:
    counts = Counter(word for note in notes for word in keywords(split_speaker(note.text)[1]))
    most = max(_MOST_NOTES, _COMMON_SHARE * len(notes))
    return {word for word, count in counts.items() if count > most}


def _topics(notes: Sequence[Note], ignored: set[str]) -> Iterator[Topic]:
    """The largest first. A note belongs to one topic."""
    subjects = [_subjects(note, ignored) for note in notes]
    holders = defaultdict(list)
    for place, found in enumerate(subjects):
        for word in found:
            holders[word].append(place)
    taken: set[int] = set()
    for word in sorted(holders, key=lambda word: -len(holders[word])):
        free = [place for place in holders[word] if place not in taken]
        for start in range(0, len(free) - _FEWEST_NOTES + 1, _MOST_NOTES):
            places = free[start : start + _MOST_NOTES]
            taken.update(places)
            name = _name([subjects[place] for place in places])
            yield Topic(name, [notes[place] for place in places])


def _subjects(note: Note, ignored: set[str]) -> dict[str, str]:
    return {
        word: written
        for word, written in keywords(statement(note)).items()
        if word not in ignored and not re.fullmatch(_NAMES_NOTHING, written.lower())
    }


def _name(subjects: Sequence[dict[str, str]]) -> str:
    shared = [
        written
        for word, written in subjects[-1].items()
        if all(word in others for others in subjects)
    ]
    return " ".join(readable(shared)[:_NAME_WORDS])


class Findings:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._model = Model(workspace, "dream")
        self.engine_name = "built-in engine"
        self._task = Task(workspace, None, "the built-in engine summed up the topics instead")
        self.errors = self._task.errors

    def of(self, topics: Sequence[Topic]) -> list[str]:
        """One call for each project. Where a model gives nothing usable, sentences are selected."""
        findings: list[str] = []
        for _, group in groupby(topics, lambda topic: scope(topic.notes[0])):
            batch, written = list(group), {}
            if self._model and not self._task.is_stopped:
                with self._task.attempt():
                    written = self._ask(batch)
            findings += [
                written.get(str(label)) or _selected(topic) for label, topic in enumerate(batch, 1)
            ]
        return findings

    def _ask(self, topics: Sequence[Topic]) -> dict[str, str]:
        external = any(note.origin == "external" for topic in topics for note in topic.notes)
        if external and not self._model.takes_external:
            warn_if_withheld(self._workspace, "dream", "the built-in engine summed it up")
            return {}
        room = min(_BATCH_TOKENS, self._model.room(make_prompt(self._workspace, "dream")))
        labelled = ((str(label), _lines(topic)) for label, topic in enumerate(topics, 1))
        shown = dict(fitting(labelled, lambda one: count_tokens(one[1]), room, skips=True))
        if not shown:
            return {}
        material = "\n\n".join(f"Topic {label}\n{lines}" for label, lines in shown.items())
        prompt = make_prompt(self._workspace, "dream", material, external=external)
        written = self._model.ask(prompt, "findings", partial(self._checked, shown))
        self.engine_name = self._model.name
        return written

    def _checked(self, shown: dict[str, str], reply: Reply) -> dict[str, str]:
        written = {}
        for finding in reply["findings"]:
            label, text = str(finding.get("topic")), finding.get("text")
            if label in shown and isinstance(text, str) and count_tokens(text) <= _FINDING_TOKENS:
                text = copyable(text)
                if is_grounded(text, shown[label]):
                    written[label] = text
        reply.held(len(written), of=len(reply["findings"]))
        if ignored := len(reply["findings"]) - len(written):
            if not written:
                raise UnusableReply("none of its findings rests on the notes")
            self._workspace.warn(f"ignored {counted(ignored, 'finding')} that failed the checks")
        return written


def _clipped(note: Note) -> str:
    return clip_tokens(copyable(note.text), _NOTE_TOKENS)


def _lines(topic: Topic) -> str:
    return "\n".join(f"- {note.said[0]} {_clipped(note)}" for note in topic.notes)


def _selected(topic: Topic) -> str:
    """The most important notes, and of equals the latest, in the order in which they were said."""
    best = sorted(topic.notes, key=lambda note: note.importance)[-_SELECTED:]
    texts = (_clipped(note) for note in topic.notes if note in best)
    return " ".join(text if text.endswith(tuple(".!?…。")) else f"{text}." for text in texts)


@dataclass(frozen=True)
class Chunk:
    id: str
    topic: Topic
    finding: str

    @property
    def date_range(self) -> str:
        return f"{self.topic.days[0]} → {self.topic.days[-1]}"

    @property
    def confidence(self) -> str:
        notes, days = len(self.topic.notes), len(self.topic.days)
        if notes >= 5 and days >= 3:
            return "established"
        return "single-source" if (notes, days) == (3, 1) else "tentative"


class ChunkFiles:
    def __init__(self, paths: Layout, today: date) -> None:
        self._paths = paths
        self._today = today
        self._file = paths.chunks(today)
        self._chunks = {path: archived_notes(path) for path in self._file.parent.glob("*.md")}

    def cited(self) -> set[str]:
        cited = {id for chunks in self._chunks.values() for chunk in chunks for id in chunk.sources}
        return cited.union(read_text(self._paths.summarised).split())

    def add(self, plan: Plan, topics: Sequence[Topic], findings: Sequence[str]) -> list[Chunk]:
        text = read_text(self._file)
        last = max(map(int, re.findall(r"CHUNK-\d{8}-(\d+)", text)), default=0)
        chunks = [
            Chunk(f"CHUNK-{self._today:%Y%m%d}-{number:03}", topic, finding)
            for number, (topic, finding) in enumerate(zip(topics, findings, strict=True), last + 1)
        ]
        title = "" if text.strip() else f"# Chunked Observations — {self._today}\n\n---\n"
        if chunks:
            plan.append(self._file, title + "".join(map(self._block, chunks)))
        return chunks

    def mark_outdated(self, plan: Plan, successors: Mapping[str, str]) -> None:
        """A finding is history once one of its notes has been replaced."""
        outdated = {
            path
            for path, chunks in self._chunks.items()
            for chunk in chunks
            if not chunk.replaced_by and not successors.keys().isdisjoint(chunk.sources)
        }
        for path in sorted(outdated):
            plan.edit(path, partial(_marked, successors))

    def _block(self, chunk: Chunk) -> str:
        notes = chunk.topic.notes
        ids = [note.id for note in notes]
        tags = {
            "type": "chunk",
            "importance": f"{max(note.importance for note in notes):g}",
            "date": str(chunk.topic.days[-1]),
            "id": chunk.id,
            "origin": lowest(note.origin for note in notes),
            "project": notes[0].project or "global",
            "sources": ",".join(ids),
        }
        archive = self._paths.archived_notes(chunk.topic.days[-1])
        # Each line that holds a note's words holds its id too, so that `forget` finds it.
        return (
            f"\n## {chunk.id}\n"
            f"**Topic**: {chunk.topic.name} {tag_comment({'sources': tags['sources']})}\n"
            f"**Date range**: {chunk.date_range}\n"
            f"**Confidence**: {chunk.confidence}\n"
            f"**Source IDs**: {', '.join(ids)}\n"
            f"**Source archive**: {archive.relative_to(self._paths.memory)}\n\n"
            f"### Consolidated Finding\n{chunk.finding} {tag_comment(tags)}\n\n---\n"
        )


def _marked(successors: Mapping[str, str], text: str) -> str:
    lines = text.split("\n")
    for number, line in enumerate(lines):
        visible, tags = split_tags(line)
        later = [successors[id] for id in tags.get("sources", "").split(",") if id in successors]
        if later and "id" in tags and "replaced_by" not in tags:
            lines[number] = visible + tag_comment(tags | {"replaced_by": later[-1]})
    return "\n".join(lines)


def make_hooks(archived: Sequence[Note], chunks: Sequence[Chunk], today: date) -> list[Note]:
    """One for each topic that leaves as a whole, and one for the rest of each day's notes."""
    left = {note.id: note for note in archived}
    hooks = []
    for chunk in chunks:
        if all(note.id in left for note in chunk.topic.notes):
            notes = [left.pop(note.id) for note in chunk.topic.notes]
            hooks.append(_hook(_chunk_text(chunk, today), notes, today))
    days = defaultdict(list)
    for note in sorted(left.values(), key=lambda note: -note.importance):
        if keywords(statement(note)):
            days[scope(note), note.day or note.about or today].append(note)
    for (_, day), notes in days.items():
        hooks.append(_hook(_day_text(notes[:_NOTES_NAMED], day), notes[:_NOTES_NAMED], today))
    return hooks


def fit_hooks(
    consolidation: Consolidation, new: Sequence[Note], target_tokens: int, today: date
) -> list[Note]:
    """Drop the old hooks that are over their time or their room. Return the new ones that fit."""
    old = {entry.note.id: entry for entry in consolidation.hooks()}
    live = by_project(entry for entry in consolidation.entries if not entry.note.is_hook)
    hooks = [*(entry.note for entry in old.values()), *(hook for hook in new if hook.id not in old)]
    hooks.sort(key=lambda hook: (worth(hook, today), hook.id), reverse=True)
    kept = []
    for project in dict.fromkeys(hook.project for hook in hooks):
        own = [hook for hook in hooks if hook.project == project and not is_expired(hook, today)]
        room = _room(visible_tokens(live[project]), target_tokens)
        kept += fitting(own[: limits.HINTS_PER_PROJECT], _tokens, room, skips=True)
    for entry in consolidation.hooks():
        if entry.note not in kept:
            consolidation.archive(entry)
    return [hook for hook in kept if hook.id not in old]


def _room(live_tokens: int, target_tokens: int) -> float:
    """Hooks are never the reason that a target is missed."""
    share = target_tokens * _SHARE_OF_TARGET
    return share if live_tokens > target_tokens else min(share, target_tokens - live_tokens)


def _tokens(hook: Note) -> int:
    return line_tokens([hook.line()]) + HEADER_TOKENS


def _hook(text: str, notes: Sequence[Note], today: date) -> Note:
    ids = tuple(note.id for note in notes)
    return Note(
        id=f"o-{digest(HOOK, *ids)}",
        day=today,
        time="",
        text=text,
        type=HOOK,
        importance=min(max(note.importance for note in notes), _MOST_IMPORTANCE),
        about=None,
        origin=lowest(["agent", *(note.origin for note in notes)]),
        project=notes[0].project,
        sources=ids,
    )


def _chunk_text(chunk: Chunk, today: date) -> str:
    return (
        f"**{chunk.topic.name} (chunked)**: {shorten(chunk.finding, _FINDING_CHARACTERS)} "
        f"Date range: {chunk.date_range}. [ref: archive/chunks/{today}.md#{chunk.id}]"
    )


def _day_text(notes: Sequence[Note], day: date) -> str:
    """Words and no sentences, so that a hook claims nothing that may be out of date."""
    each = min(_WORDS // len(notes), _WORDS_PER_NOTE)
    hints = (" ".join(_telling_words(statement(note), each)) for note in notes)
    return f"**Archived**: {'; '.join(dict.fromkeys(hints))}. [ref: archive/observations/{day}.md]"


def _telling_words(text: str, count: int) -> list[str]:
    """Names and codes before plain words, in the order in which they were written."""
    written = readable(keywords(text).values())
    ranked = sorted(written, key=lambda word: word.islower() or word.isdigit())
    chosen = ranked[:count]
    return [shorten(word, _WORD_CHARACTERS) for word in written if word in chosen]
