"""Decides what to propose for the vault, and which proposals have lost their point."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from functools import cached_property
from typing import NamedTuple

from total_recall.core.text.display import clip_tokens, counted, one_line, shorten
from total_recall.core.text.encoding import read_text
from total_recall.core.text.words import NEGATIONS, content_words, overlaps, words
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.projects import GLOBAL
from total_recall.core.workspace.records import parse_record
from total_recall.llm.grounding import numbers
from total_recall.memory.consolidate.history import Memory, find_outdated
from total_recall.memory.engine.prose import prose_sentences
from total_recall.store import proposals as staging
from total_recall.store.messages import Archive, Message
from total_recall.store.notes.note import Note
from total_recall.store.notes.notebook import keywords, statement
from total_recall.store.proposals import Proposal, proposal_id
from total_recall.store.vault.node import Node
from total_recall.store.vault.store import Vault
from total_recall.store.vault.tombstones import Tombstones

_MESSAGE_TOKENS = 500
# Two statements are one theme if they share this much of the shorter and of the longer one.
_OF_SHORTER, _OF_LONGER = 0.75, 0.5

_LASTING_TYPES = ("rule", "preference", "habit", "goal", "decision", "fact")
_LEAST_IMPORTANCE = 4
_THEME_DAYS = 3
_QUOTES = 7
_QUOTE_CHARACTERS = 240


class Sighting(NamedTuple):
    day: date
    id: str  # of a message or a note
    project: str
    text: str


class Sightings:
    """Recent messages and notes pass by once, and only those that repeat a wanted note stay."""

    def __init__(self, workspace: Workspace, wanted: Sequence[Note], memory: Memory) -> None:
        self._name = content_words(workspace.settings.profile.primary_user_name)
        owns = list(map(sighting_of, wanted))
        self._named = list(map(self._keywords, owns))
        self._holders: dict[str, list[int]] = defaultdict(list)
        for place, named in enumerate(self._named):
            for word in named:
                self._holders[word].append(place)
        self._by_rarest: dict[str, list[int]] = defaultdict(list)
        for place, named in enumerate(self._named):
            self._by_rarest[self._rarest(named)].append(place)
        self._found = {own: {own} for own in owns}
        contents = list(map(self._content, owns))
        for other in _recent(workspace, memory):
            if places := self._nested(self._keywords(other)):
                content = self._content(other)
                for own in (owns[n] for n in places if _share_enough(contents[n], content)):
                    if own.project in (GLOBAL, other.project) and _agree(own.text, other.text):
                        self._found[own].add(other)

    def of(self, note: Note) -> list[Sighting]:
        """Oldest first, the note itself among them."""
        return sorted(self._found[sighting_of(note)])

    def _nested(self, named: set[str]) -> set[int]:
        """One may say more than another. If each names a thing of its own, they differ."""
        more = self._holders.get(self._rarest(named), [])
        less = (place for word in named for place in self._by_rarest.get(word, ()))
        return {
            *(place for place in more if named <= self._named[place]),
            *(place for place in less if self._named[place] <= named),
        }

    def _content(self, sighting: Sighting) -> frozenset[str]:
        return content_words(sighting.text) - self._name

    def _keywords(self, sighting: Sighting) -> set[str]:
        return keywords(sighting.text).keys() - self._name

    def _rarest(self, named: set[str]) -> str:
        return min(named, key=lambda word: len(self._holders.get(word, ())), default="")


def is_firsthand(note: Note) -> bool:
    """The user's, or from the shell version. An agent may only be repeating what it read."""
    return note.origin == "user" or (note.origin == "agent" and not note.sources)


def sighting_of(note: Note) -> Sighting:
    return Sighting(note.said[0], note.id, note.project, statement(note))


def cited_by(workspace: Workspace, note: Note) -> list[Sighting]:
    """The user's messages that a note was made from, however old or differently worded."""
    archive, day = Archive(workspace), note.said[0]
    # The archive's days are UTC, and a note's are local.
    days = [day + timedelta(days=shift) for shift in (-1, 0, 1)] if note.day else []
    messages = (message for near in days for message in archive.read(str(near), note.sources))
    content = content_words(note.text)

    def closest_sentence(text: str) -> str:
        found = prose_sentences(text)
        return max(found, key=lambda one: len(content & content_words(one)), default=text)

    return [
        Sighting(day, message.id, message.project, one_line(closest_sentence(message.text)))
        for message in messages
        if message.origin == "user"
    ]


def _share_enough(ours: frozenset[str], theirs: frozenset[str]) -> bool:
    of_shorter, of_longer = overlaps(ours, theirs)
    return len(ours & theirs) >= 2 and of_shorter >= _OF_SHORTER and of_longer >= _OF_LONGER


def _agree(one: str, other: str) -> bool:
    denies_alike = NEGATIONS.isdisjoint(words(one)) == NEGATIONS.isdisjoint(words(other))
    return denies_alike and numbers(one) == numbers(other)


def _recent(workspace: Workspace, memory: Memory) -> Iterator[Sighting]:
    since = memory.recent_since
    yield from _said(workspace, since)
    for note in memory.recent:
        if note.said[0] >= since and is_firsthand(note):
            yield sighting_of(note)


def _said(workspace: Workspace, since: date) -> Iterator[Sighting]:
    for message in _user_messages(workspace, since):
        day = message.timestamp.astimezone(workspace.zone).date()
        for sentence in prose_sentences(clip_tokens(message.text, _MESSAGE_TOKENS)):
            if not sentence.endswith(("?", "？")):
                yield Sighting(day, message.id, message.project, one_line(sentence))


def _user_messages(workspace: Workspace, since: date) -> Iterator[Message]:
    for path in sorted(workspace.paths.sessions.glob("*.jsonl")):
        if path.stem >= str(since):
            with path.open("rb") as file:
                records = filter(None, (parse_record(line) for line in file if b'"user"' in line))
                messages = filter(None, map(Message.from_record, records))
                yield from (one for one in messages if one.role == one.origin == "user")


class Promotion:
    def __init__(self, workspace: Workspace, memory: Memory) -> None:
        self._workspace = workspace
        self._memory = memory
        self._tombstones = Tombstones(workspace)
        self.waiting: list[Proposal] = []
        self.withdrawn: list[Proposal] = []
        for proposal in staging.pending(workspace):
            (self.withdrawn if self._is_moot(proposal) else self.waiting).append(proposal)

    def new_proposals(self) -> list[Proposal]:
        notes = [note for note in reversed(self._memory.current) if self._may_last(note)]
        if not notes:
            return []
        sightings = Sightings(self._workspace, notes, self._memory)
        paths = self._workspace.paths
        # Ids of proposals and of notes. An approval covers only what had been said by then.
        dealt_with = {
            *read_text(paths.rejected_proposals).split(),
            *(id for proposal in self.waiting for id in (proposal.id, *proposal.notes)),
            *(id for proposal in staging.approved(paths) for id in proposal.notes),
        }
        proposals = []
        reversals = {note.id for note in find_outdated(self._vault, self._memory).values()}
        for note in sorted(notes, key=_is_stated_rule, reverse=True):
            seen = sightings.of(note)
            is_theme = len({one.day for one in seen}) >= _THEME_DAYS
            if not (_is_stated_rule(note) or is_theme or note.id in reversals):
                continue
            # Two rules may differ in one word, so each is judged by its own wording alone.
            wordings = [one for one in seen if one.id == note.id or not _is_stated_rule(note)]
            if not any(self._is_settled(note, one, dealt_with) for one in wordings):
                evidence = [*seen, *cited_by(self._workspace, note)]
                proposal = _proposal(note, evidence, wordings, note.id in reversals)
                proposals.append(proposal)
                dealt_with |= {proposal.id, *proposal.notes}
        return proposals[::-1]

    def _may_last(self, note: Note) -> bool:
        is_weighty = note.type == "rule" or note.importance >= _LEAST_IMPORTANCE
        is_lasting = note.type in _LASTING_TYPES and note.tags.get("status") != "done"
        return is_weighty and is_lasting and is_firsthand(note) and bool(statement(note))

    def _is_settled(self, note: Note, wording: Sighting, dealt_with: set[str]) -> bool:
        if not dealt_with.isdisjoint((wording.id, proposal_id(note.project, wording.text))):
            return True
        # What the vault gave up after the note was made is no news either.
        return self._tombstones.blocks(wording.text) or any(
            node.is_active or node.updated.date() >= note.said[0]
            for node in self._nodes_saying(note.project, wording.text)
        )

    def _is_moot(self, proposal: Proposal) -> bool:
        memory = self._memory
        is_replaced = any(
            id in memory.successors or id in memory.dropped for id in proposal.notes[:1]
        )
        twins = self._nodes_saying(proposal.project, proposal.text)
        is_known = any(node.is_active for node in twins)
        return is_replaced or is_known or self._tombstones.blocks(proposal.text)

    def _nodes_saying(self, project: str, text: str) -> list[Node]:
        ids = {proposal_id(scope, text) for scope in (project, GLOBAL)}
        return [node for id in ids for node in self._nodes.get(id, ())]

    @cached_property
    def _vault(self) -> list[Node]:
        return Vault(self._workspace).nodes()

    @cached_property
    def _nodes(self) -> dict[str, list[Node]]:
        """An agent's unverified copy is no reason to withhold the user's own words."""
        nodes: dict[str, list[Node]] = {}
        for node in self._vault:
            if node.is_approved:
                nodes.setdefault(proposal_id(node.project, node.body), []).append(node)
        return nodes


def _is_stated_rule(note: Note) -> bool:
    return note.type == "rule" and note.origin == "user"


def _proposal(
    note: Note, seen: Sequence[Sighting], wordings: Sequence[Sighting], reverses: bool
) -> Proposal:
    # One quote a day: a message where there is one, since a note may be a paraphrase.
    by_day = {one.day: one for one in sorted(seen, key=lambda one: one.id.startswith("m-"))}
    quoted = sorted(by_day.values())[-_QUOTES:]
    days, is_stated = len(by_day), _is_stated_rule(note)
    notes = (one.id for one in wordings if not one.id.startswith("m-"))
    messages = (one.id for one in quoted if one.id.startswith("m-"))
    return Proposal(
        id=proposal_id(note.project, statement(note)),
        type=note.type,
        text=statement(note),
        project=note.project,
        confidence="high" if is_stated or days >= 7 else "medium" if days > _THEME_DAYS else "low",
        summary=f"{'Stated as a rule' if is_stated else 'Said'} on {counted(days, 'day')}"
        + (", and reverses a node of the vault" if reverses else ""),
        notes=tuple(dict.fromkeys([note.id, *notes])),
        messages=tuple(dict.fromkeys([*note.sources, *messages])),
        evidence=tuple(
            f"{one.day} “{shorten(one.text, _QUOTE_CHARACTERS)}” ({one.id})" for one in quoted
        ),
    )
