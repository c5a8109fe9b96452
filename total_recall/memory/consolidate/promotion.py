"""Decides what to propose for the vault, and which proposals have lost their point."""

from collections.abc import Iterator
from datetime import date, timedelta
from functools import cached_property

from total_recall.core.text.display import counted, one_line, shorten
from total_recall.core.text.encoding import read_text
from total_recall.core.text.words import content_words
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.projects import GLOBAL
from total_recall.memory.consolidate.history import Memory, find_outdated
from total_recall.memory.engine.judge import Judge
from total_recall.memory.engine.prose import prose_sentences
from total_recall.memory.engine.repeats import Echoes, Likeness
from total_recall.store import proposals as staging
from total_recall.store.messages import Archive
from total_recall.store.notes.note import Note
from total_recall.store.notes.notebook import statement
from total_recall.store.proposals import Proposal, proposal_id
from total_recall.store.vault.node import Node
from total_recall.store.vault.store import Vault
from total_recall.store.vault.tombstones import Tombstones

_LASTING_TYPES = ("rule", "preference", "habit", "goal", "decision", "fact")
_LEAST_IMPORTANCE = 4
# What is no rule is proposed once it has been said in this many sessions.
_SESSIONS, _SURE = 3, 5
_QUOTE_CHARACTERS = 240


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
        notes = list(filter(_may_last, reversed(self._memory.current)))
        if not notes:
            return []
        paths = self._workspace.paths
        # Ids of proposals and of notes.
        dealt_with = {
            *read_text(paths.rejected_proposals).split(),
            *(id for proposal in self.waiting for id in (proposal.id, *proposal.notes)),
            *(id for proposal in staging.approved(paths) for id in proposal.notes),
        }
        proposals, echoes = [], Echoes(self._workspace)
        reversals = {note.id for note in find_outdated(self._vault, self._memory).values()}
        for note in sorted(notes, key=_is_stated_rule, reverse=True):
            is_due = _is_stated_rule(note) or len(note.sessions) >= _SESSIONS
            if (is_due or note.id in reversals) and not self._is_settled(note, dealt_with):
                proposals.append(_proposal(self._workspace, echoes, note, note.id in reversals))
                dealt_with.add(proposals[-1].id)
        return proposals[::-1]

    def _is_settled(self, note: Note, dealt_with: set[str]) -> bool:
        text = statement(note)
        if not dealt_with.isdisjoint((note.id, proposal_id(note.project, text))):
            return True
        # What the vault gave up after the note was made is no news either.
        return self._tombstones.blocks(text) or any(
            node.is_active or node.updated.date() >= note.said[0]
            for node in self._nodes_saying(note.project, text)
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


def _may_last(note: Note) -> bool:
    """An agent may only be repeating what it read, and a project's routines come and go."""
    is_weighty = note.type == "rule" or note.importance >= _LEAST_IMPORTANCE
    is_lasting = note.type in _LASTING_TYPES and note.tags.get("status") != "done"
    is_routine = note.type == "habit" and note.project
    is_users = note.origin == "user" and bool(statement(note))
    return is_weighty and is_lasting and is_users and not is_routine


def _proposal(workspace: Workspace, echoes: Echoes, note: Note, reverses: bool) -> Proposal:
    sessions, is_stated = max(len(note.sessions), 1), _is_stated_rule(note)
    # The engine may take an order for a rule, but hardly twice.
    weight = sessions + _SESSIONS * is_stated
    quotes = list(_quotes(workspace, note)) or [_quote(note.said[0], statement(note), note.id)]
    again = _said_again(workspace, echoes, note)
    last = f", last on {note.last_day}" if note.last_day != note.day else ""
    return Proposal(
        id=proposal_id(note.project, statement(note)),
        type=note.type,
        text=statement(note),
        project=note.project,
        confidence="low" if weight <= _SESSIONS else "medium" if weight < _SURE else "high",
        summary=f"{'Stated as a rule' if is_stated else 'Said'} in {counted(sessions, 'session')}"
        + last
        + (", and reverses a node of the vault" if reverses else ""),
        notes=(note.id,),
        messages=(*note.sources, *again),
        evidence=tuple(sorted([*quotes, *again.values()])),
    )


def _said_again(workspace: Workspace, echoes: Echoes, note: Note) -> dict[str, str]:
    """By their ids, quotes from the user's messages that have strengthened a note."""
    if len(note.sessions) < 2:
        return {}
    told, likeness = statement(note), Likeness(Judge())
    near = echoes.near(
        told, (note.project, "user", "user"), lambda x: x.session_mark in note.sessions
    )
    found = [(said, text) for said, text in near if likeness.are_alike(told, text)]
    by_session = {said.session_mark: (said, text) for said, text in found}
    first = {said.session_mark for said, _ in found if said.id in note.sources}
    return {
        said.id: _quote(said.timestamp.astimezone(workspace.zone).date(), text, said.id)
        for mark, (said, text) in by_session.items()
        if mark not in first
    }


def _quotes(workspace: Workspace, note: Note) -> Iterator[str]:
    """From the user's messages that a note was made from, however differently worded."""
    archive, content = Archive(workspace), content_words(note.text)
    # The archive's days are UTC, and a note's are local.
    for day in (note.day + timedelta(days=shift) for shift in (-1, 0, 1) if note.day):
        for message in archive.read(str(day), note.sources):
            if message.origin == "user":
                said = prose_sentences(message.text) or [message.text]
                closest = max(said, key=lambda one: len(content & content_words(one)))
                yield _quote(note.said[0], closest, message.id)


def _quote(day: date, text: str, id: str) -> str:
    return f"{day} “{shorten(one_line(text), _QUOTE_CHARACTERS)}” ({id})"
