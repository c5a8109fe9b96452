"""Decides what to propose for the vault, and which proposals have lost their point."""

from collections.abc import Sequence
from functools import cached_property

from total_recall.core.text.display import counted, shorten
from total_recall.core.text.encoding import read_text
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.projects import GLOBAL
from total_recall.memory.dream.memory import Memory
from total_recall.memory.dream.outdated import find_outdated
from total_recall.memory.dream.sightings import Sighting, Sightings, cited_by, is_firsthand
from total_recall.store import proposals as staging
from total_recall.store.notes.note import Note
from total_recall.store.notes.statements import statement
from total_recall.store.proposals import Proposal, proposal_id
from total_recall.store.vault.node import Node
from total_recall.store.vault.store import Vault
from total_recall.store.vault.tombstones import Tombstones

_LASTING_TYPES = ("rule", "preference", "habit", "goal", "decision", "fact")
_LEAST_IMPORTANCE = 4
_THEME_DAYS = 3
_QUOTES = 7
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
