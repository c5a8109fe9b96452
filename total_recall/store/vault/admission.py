"""Every change to the vault. A new node is cleaned, and meets tombstones, copies and rivals."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from typing import Any, Literal, NamedTuple

from total_recall.core import limits
from total_recall.core.errors import BadUsage
from total_recall.core.origin import trust
from total_recall.core.text.claims import is_negative
from total_recall.core.text.contradictions import Contradiction
from total_recall.core.text.display import one_line, shorten
from total_recall.core.text.front_matter import render
from total_recall.core.text.redact import storable, storable_values
from total_recall.core.text.values import require_choice, united
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.store.vault.conflicts import (
    Case,
    Conflict,
    Inbox,
    Meaning,
    PlannedVault,
    conflicts_of,
    find_conflicts,
    is_undecided,
    rank,
)
from total_recall.store.vault.node import (
    CATEGORIES,
    PRIORITIES,
    STATUSES,
    UNDATED,
    Node,
    Scope,
    as_slug,
    new_slug,
    title_of,
    unique,
)
from total_recall.store.vault.node_file import as_category, change_node, front_matter_of
from total_recall.store.vault.store import Vault, find_node
from total_recall.store.vault.tombstones import Tombstones, rejected_passages

Action = Literal["added", "merged", "quarantined", "outranked", "rejected", "empty"]
# Two versions of one thing, whatever their words.
_UNLIKE = Contradiction(is_opposite=False, is_plain=False, similarity=1.0)


def cleaned(candidate: Node, now: datetime) -> Node:
    """Without secrets, private spans or more power than its origin allows."""
    _check(candidate)
    body = storable(_tidy(candidate.body)).strip()
    created = now if candidate.created == UNDATED else min(candidate.created, now)
    node = replace(
        candidate,
        id=as_slug(storable(candidate.id))[:60],
        body=body,
        title=_line(candidate.title, limits.TITLE_CHARACTERS) or title_of(body),
        category=as_category(candidate.category),
        verified=candidate.is_approved,
        importance=min(max(round(candidate.importance), 1), 5),
        confidence=min(max(candidate.confidence, 0), 1),
        tags=united(
            (),
            *filter(
                None,
                (_line(tag, limits.TAG_CHARACTERS) for tag in candidate.tags[: limits.NODE_TAGS]),
            ),
        ),
        sources=united((), *map(storable, candidate.sources))[: limits.NODE_SOURCES],
        created=created.replace(microsecond=0),
        updated=min(max(created, candidate.updated), now).replace(microsecond=0),
        front_matter=storable_values(candidate.front_matter),
    )
    scope: dict[str, Any] = {part: _line(getattr(node, part), 1000) for part in Scope._fields}
    node = replace(node, **_power(node), **scope)
    return replace(node, modality=_modality(node))


def merged(twin: Node, candidate: Node) -> dict[str, Any]:
    """What changes in a node when it is said again. A less trusted voice only adds its sources."""
    changes: dict[str, Any] = {
        "sources": united(twin.sources, *candidate.sources)[: limits.NODE_SOURCES]
    }
    if rank(candidate).trust < rank(twin).trust:
        return {} if twin.is_protected else changes
    is_replay = bool(candidate.sources) and changes["sources"] == twin.sources
    changes |= {
        "tags": united(twin.tags, *candidate.tags),
        "importance": max(twin.importance, candidate.importance),
        "confidence": max(twin.confidence, candidate.confidence),
        "updated": twin.updated if is_replay else max(twin.updated, candidate.updated),
        "verified": twin.verified or candidate.verified,
        "immutable": twin.immutable or candidate.immutable,
    }
    if trust(candidate.origin) > trust(twin.origin):
        changes |= {"origin": candidate.origin, "title": candidate.title, "body": candidate.body}
    if candidate.priority == "absolute" and twin.priority != "absolute":
        changes |= {"priority": "absolute", "modality": candidate.modality}
    return changes


def _check(candidate: Node) -> None:
    if len(candidate.body) > limits.NODE_CHARACTERS:
        raise BadUsage(
            f"the text has {len(candidate.body):,} characters and the limit is "
            f"{limits.NODE_CHARACTERS:,}; split it"
        )
    require_choice("category", as_category(candidate.category) or candidate.category, CATEGORIES)
    require_choice("status", candidate.status, STATUSES)
    require_choice("priority", candidate.priority, PRIORITIES)


def _power(node: Node) -> dict[str, Any]:
    if node.origin == "user":
        return {"priority": "absolute"} if node.category == "invariants" else {}
    return {
        "category": "patterns" if node.category == "invariants" else node.category,
        "priority": "high" if node.priority == "absolute" else node.priority,
        "immutable": False,
    }


def _modality(node: Node) -> str:
    if node.modality != Node.modality or node.is_record:
        return node.modality
    force = "must" if node.priority == "absolute" else "should"
    return f"{force}_not" if is_negative(node.text) else force


def _tidy(text: str) -> str:
    """Without the controls that would steer a terminal."""
    return re.sub("[\x00-\x08\x0b-\x1f\x7f-\x9f]", "", re.sub("\r\n?", "\n", text)).strip()


def _line(text: str, length: int) -> str:
    return shorten(one_line(storable(text)), length)


class Outcome(NamedTuple):
    """`node` is in force if added or merged, and was not stored if rejected or empty."""

    action: Action
    node: Node
    # The nodes that it contradicts, as they are now.
    rivals: tuple[Node, ...] = ()


class VaultTransaction:
    """Plans changes to nodes, and shows the vault as it will be once its plan is committed.

    Hold the "vault" lock from its first use until that commit, as `changing_vault` does.
    """

    def __init__(self, workspace: Workspace, plan: Plan) -> None:
        self.workspace = workspace
        self.plan = plan
        self.similarity = Meaning(workspace).similarity

    @cached_property
    def planned(self) -> PlannedVault:
        return PlannedVault(Vault(self.workspace).nodes())

    @cached_property
    def inbox(self) -> Inbox:
        return Inbox(self.workspace)

    @cached_property
    def tombstones(self) -> Tombstones:
        return Tombstones(self.workspace)

    @property
    def nodes(self) -> dict[str, Node]:
        return self.planned.nodes

    def find(self, typed: str) -> Node:
        return find_node(self.nodes.values(), typed)

    def admit(self, candidate: Node, *, force: bool = False) -> Outcome:
        """Store a candidate, unless it is empty, rejected or known already.

        Its `supersedes` is a request, granted as far as its rank allows. With `force`, it lifts a
        tombstone of its own origin.
        """
        node = cleaned(candidate, self.workspace.now())
        if not node.body:
            return Outcome("empty", node)
        if force or node.is_approved:  # what an agent rejected never holds the user back
            for passage in rejected_passages(self.tombstones, node):
                self.tombstones.allow(self.plan, passage, node.origin if force else "agent")
        if self.is_rejected(node):
            return Outcome("rejected", node)
        twins = self.planned.twins(node)
        for status in ("active", "draft" if node.is_active else node.status):
            if twin := next((twin for twin in twins if twin.status == status), None):
                return self._merge(twin, node)
        id = self.free_id(node)
        node = replace(node, id=id, path=self.workspace.paths.vault / node.category / f"{id}.md")
        if not node.is_active:
            return Outcome("added", self.add(node))
        conflicts = self._conflicts(node, node.supersedes)
        if twins and not node.is_approved and _against(node, conflicts):
            return Outcome("outranked", twins[-1])  # it has lost before, and once is enough
        return self._settle_all(self.add(replace(node, supersedes=())), conflicts)

    def is_rejected(self, node: Node) -> bool:
        return bool(rejected_passages(self.tombstones, node)) or self.tombstones.blocks(node.text)

    def reconsider(self, node: Node, replacing: tuple[str, ...] = ()) -> Outcome:
        """Try a stored node against the others again, now that it ranks higher."""
        node = self.change(node.id, status="active", contradicts=())
        outcome = self._settle_all(node, self._conflicts(node, replacing))
        for case in self.inbox.pending():
            sides = list(filter(None, map(self.nodes.get, case.pair)))
            if node.id in case.pair and not is_undecided(sides):
                self.close_case(case, "settled")
        return outcome

    def settle_existing(self) -> int:
        """Settle the conflicts that edits by hand have made. Returns how many there were."""
        settled = 0
        for conflict in find_conflicts(self.workspace, self.nodes.values()):
            if self.nodes[conflict.new.id].is_active and self.nodes[conflict.old.id].is_active:
                self._settle(conflict)
                settled += 1
        return settled

    def free_id(self, candidate: Node) -> str:
        wanted = as_slug(candidate.id)
        return unique(wanted, self._taken) if wanted else new_slug(candidate.title, self._taken)

    def add(self, node: Node) -> Node:
        """Store a node as it is, with none of the checks of `admit`."""
        self.plan.write(node.path, render(front_matter_of(node), f"{node.body}\n"))
        self._taken.add(node.id)
        return self.planned.put(node)

    def change(self, id: str, **changes: Any) -> Node:
        return self.planned.put(change_node(self.plan, self.nodes[id], **changes))

    def mark(self, id: str, keys: Mapping[str, Any]) -> Node:
        """Set keys of a node's front matter."""
        return self.change(id, front_matter={**self.nodes[id].front_matter, **keys})

    def drop(self, id: str) -> None:
        """Delete a node and its conflict files, and free its id. Links to it stay."""
        self._taken.discard(id)
        self.plan.delete(self.planned.take(id).path)
        for case in [case for case in self.inbox.cases.values() if id in case.pair]:
            self.plan.delete(self.inbox.cases.pop(case.path).path)

    def supersede(self, loser: str, winner: str) -> None:
        self.retire(loser, status="superseded", superseded_by=winner)
        self.change(winner, supersedes=united(self.nodes[winner].supersedes, loser))

    def yield_to(self, loser: str, winner: str) -> None:
        """Like `supersede`, but an agent's defeat leaves no mark in a file of the user's."""
        if self.nodes[winner].is_approved:
            self.retire(loser, status="superseded", superseded_by=winner)
        else:
            self.supersede(loser, winner)

    def retire(self, id: str, status: str = "deprecated", **changes: Any) -> Node:
        return self.change(id, status=status, contradicts=(), **changes)

    def open_case(self, new: str, old: str, reason: str, found: Contradiction = _UNLIKE) -> None:
        self.inbox.open(self.plan, new, old, reason, found.similarity, found.is_opposite)

    def close_case(self, case: Case, resolution: str) -> None:
        self.inbox.close(self.plan, case, resolution)

    def _merge(self, twin: Node, candidate: Node) -> Outcome:
        node = self.change(twin.id, **merged(twin, candidate))
        is_urged = rank(node) > rank(twin) or (candidate.is_approved and not twin.is_active)
        # Repeating the user's words must not lend their rank to a request to replace something.
        may_replace = twin.is_active and (candidate.is_approved or not twin.is_approved)
        if candidate.is_active and (is_urged or (may_replace and candidate.supersedes)):
            outcome = self.reconsider(node, candidate.supersedes)
            return outcome._replace(action="merged") if outcome.node.is_active else outcome
        is_waiting = node.status == "draft" and node.contradicts
        return Outcome("quarantined" if is_waiting else "merged", node)

    def _conflicts(self, node: Node, replacing: tuple[str, ...]) -> list[Conflict]:
        found = conflicts_of(node, self.planned, self.similarity, self.inbox.accepted())
        conflicts = {conflict.other(node).id: conflict for conflict in found}
        for id in replacing:
            old = self.nodes.get(id)
            if old and old.is_active and id != node.id:
                # Where it may not simply replace the other, the user is asked.
                may = rank(node) >= rank(old) and (node.is_approved or node.scope == old.scope)
                conflicts[id] = Conflict(node, old, _UNLIKE._replace(is_plain=may))
        return list(conflicts.values())

    def _settle_all(self, node: Node, conflicts: list[Conflict]) -> Outcome:
        """A node that does not take effect unseats no other."""
        action: Action = "added"
        if against := _against(node, conflicts):
            action = "outranked" if against[0].loser else "quarantined"
            conflicts = against[:1] if against[0].loser else against
        for conflict in conflicts:
            self._settle(conflict)
        rivals = tuple(self.nodes[one.other(node).id] for one in conflicts)
        return Outcome(action, self.nodes[node.id], rivals)

    def _settle(self, conflict: Conflict) -> None:
        new, old, found = conflict
        if conflict.loser is new:
            self.yield_to(new.id, old.id)
        elif conflict.loser:
            self.supersede(old.id, new.id)
        else:
            marked = self.nodes[(conflict.suspect or new).id]
            rivals = united(marked.contradicts, conflict.other(marked).id)
            status = "draft" if conflict.suspect else marked.status
            self.change(marked.id, status=status, contradicts=rivals)
            self.open_case(new.id, old.id, conflict.reason, found)

    @cached_property
    def _taken(self) -> set[str]:
        """Also the names of broken files, which must not be written over."""
        names = (name.rpartition("/")[2][:-3] for name in Vault(self.workspace).files())
        return {*self.nodes, *(name if name in self.nodes else as_slug(name) for name in names)}


@contextmanager
def changing_vault(workspace: Workspace) -> Iterator[VaultTransaction]:
    """Yield a transaction that is committed on leaving, all under the vault's lock."""
    with workspace.lock("vault"):
        vault = VaultTransaction(workspace, Plan())
        yield vault
        workspace.commit(vault.plan)


def _against(node: Node, conflicts: list[Conflict]) -> list[Conflict]:
    """The conflicts that keep a node from taking effect, those that it loses outright first."""
    lost = [one for one in conflicts if (last := one.loser or one.suspect) and last.id == node.id]
    return sorted(lost, key=lambda conflict: conflict.loser is None)
