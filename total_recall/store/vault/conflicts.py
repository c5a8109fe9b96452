"""Finds nodes that contradict each other, says which gives way, and keeps the open cases.

A conflict's file names two nodes and quotes neither, so that `forget` has little to find.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from total_recall.core import limits
from total_recall.core.clock import stamp
from total_recall.core.errors import Failure
from total_recall.core.origin import trust
from total_recall.core.text.contradictions import Contradiction, Similarity, contradiction
from total_recall.core.text.display import digest
from total_recall.core.text.encoding import NotText, read_text
from total_recall.core.text.front_matter import BadYaml, render, split, with_values
from total_recall.core.text.words import content_words, normal_form, overlaps
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.store.vault.node import Node, Scope, as_slug

if TYPE_CHECKING:
    from total_recall.llm.embedder import Embedder

_VISITED = 400
# Of the words of the shorter of two nodes.
_LEAST_OVERLAP = 0.25

Pair = frozenset[str]

BOTH_HOLD = "keep-both"


class Meaning:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._has_failed = False

    def similarity(self, one: str, other: str) -> float | None:
        """None without a model that works."""
        try:
            if self._has_failed or self._embedder is None:
                return None
            vectors = self._embedder.embed([one, other])
        except Failure as error:
            self._has_failed = True
            self._workspace.warn(f"conflicts are checked by wording alone: {error}")
            return None
        return float(vectors[0] @ vectors[1])

    @cached_property
    def _embedder(self) -> "Embedder | None":
        from total_recall.llm.embedder import load_embedder

        return load_embedder(self._workspace)


class PlannedVault:
    def __init__(self, nodes: Iterable[Node] = ()) -> None:
        self.nodes: dict[str, Node] = {}
        self._words: dict[str, frozenset[str]] = {}
        self._holders: dict[Scope, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        for node in nodes:
            self.put(node)

    def put(self, node: Node) -> Node:
        """Add a node, or note a change that leaves its meaning as it was."""
        if node.id not in self.nodes:
            self._words[node.id] = _words(node)
            holders = self._holders[node.scope]
            for word in self._words[node.id]:
                holders[word].append(node.id)
        self.nodes[node.id] = node
        return node

    def take(self, id: str) -> Node:
        node = self.nodes.pop(id)
        for word in self._words.pop(id):
            self._holders[node.scope][word].remove(id)
        return node

    def twins(self, node: Node) -> list[Node]:
        """The nodes of its scope that say the same, whatever their status."""
        words, holders = _words(node), self._holders[node.scope]
        rarest = min((holders.get(word, []) for word in words), key=len)
        alike = (self.nodes[id] for id in rarest if self._words[id] == words)
        return [other for other in alike if normal_form(other.text) == normal_form(node.text)]

    def neighbours(self, node: Node) -> list[Node]:
        """The active nodes of its scope that share the most words with it."""
        return self._nearest(node, node.scope, lambda other: True)

    def across_scopes(self, node: Node) -> list[Node]:
        """Its neighbours where one is the user's, and the other an unapproved exception to it."""
        if node.is_approved:
            scopes = [scope for scope in self._holders if _is_within(scope, node.scope)]
        else:
            scopes = [scope for scope in self._holders if _is_within(node.scope, scope)]
        return [
            other
            for scope in scopes
            for other in self._nearest(node, scope, lambda one: one.is_approved != node.is_approved)
        ]

    def _nearest(self, node: Node, scope: Scope, is_wanted: Callable[[Node], bool]) -> list[Node]:
        words, holders = _words(node), self._holders[scope]
        met: dict[str, None] = {}
        visits = _VISITED
        for word in sorted(words, key=lambda word: (len(holders.get(word, ())), word)):
            ids = holders.get(word, [])[-visits:]
            met |= dict.fromkeys(ids)
            if (visits := visits - len(ids)) <= 0:
                break
        shares = {id: overlaps(words, self._words[id]) for id in met if id != node.id}
        alike = (self.nodes[id] for id in shares if shares[id][0] >= _LEAST_OVERLAP)
        wanted = [one for one in alike if one.is_active and not one.is_record and is_wanted(one)]
        return sorted(wanted, key=lambda one: -math.prod(shares[one.id]))[: limits.COMPARED_NODES]


def _is_within(narrow: Scope, wide: Scope) -> bool:
    return narrow != wide and all(part in ("", own) for own, part in zip(narrow, wide, strict=True))


def _words(node: Node) -> frozenset[str]:
    return content_words(node.text[: limits.COMPARED_CHARACTERS]) or frozenset([""])


class Case(NamedTuple):
    path: Path
    new_id: str
    existing_id: str
    reason: str
    is_pending: bool = True
    resolution: str = ""

    @property
    def pair(self) -> Pair:
        return frozenset((self.new_id, self.existing_id))


class Inbox:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.folder = workspace.paths.conflicts
        found = map(self._read, sorted(self.folder.glob("conflict-*.md")))
        self.cases = {case.path: case for case in found if case}

    def pending(self) -> list[Case]:
        return [case for case in self.cases.values() if case.is_pending]

    def accepted(self) -> Container[Pair]:
        """The pairs of which the user has said that both hold."""
        return {case.pair for case in self.cases.values() if case.resolution == BOTH_HOLD}

    def open(
        self, plan: Plan, new_id: str, existing_id: str, reason: str, similarity: float, flip: bool
    ) -> None:
        if any(case.pair == {new_id, existing_id} for case in self.pending()):
            return
        mark = digest(new_id, existing_id, str(len(self.cases)), length=6)
        name = f"conflict-{self._workspace.today()}-{mark}"
        values = {
            "type": "conflict",
            "conflict_id": name,
            "status": "pending",
            "new_slug": new_id,
            "existing_slug": existing_id,
            "similarity": round(similarity, 3),
            "polarity_flip": flip,
            "detected_at": stamp(self._workspace.now()),
            "reason": reason,
            "resolution": None,
            "resolved_at": None,
        }
        body = f"[[{new_id}]] may contradict [[{existing_id}]]. See `total-recall resolve`.\n"
        path = self.folder / f"{name}.md"
        plan.write(path, render(values, body))
        self.cases[path] = Case(path, new_id, existing_id, reason)

    def close(self, plan: Plan, case: Case, resolution: str) -> None:
        now = stamp(self._workspace.now())
        changes = {"status": "resolved", "resolution": resolution, "resolved_at": now}
        plan.edit(case.path, partial(_with, changes))
        self.cases[case.path] = case._replace(is_pending=False, resolution=resolution)

    def _read(self, path: Path) -> Case | None:
        try:
            values = split(read_text(path)).values()
        except BadYaml as error:
            self._workspace.warn(f"skipped {path}, line {error.line}: {error}")
            return None
        except NotText as error:
            self._workspace.warn(f"skipped {error}")
            return None
        new, existing, reason, status, resolution = (
            str(values.get(key) or "")
            for key in ("new_slug", "existing_slug", "reason", "status", "resolution")
        )
        is_pending = status.lower() in ("pending", "")
        return Case(path, as_slug(new), as_slug(existing), reason, is_pending, resolution)


def _with(changes: dict[str, Any], text: str) -> str | None:
    return "".join(with_values(split(text), changes)) if text else None


class Conflict(NamedTuple):
    new: Node
    old: Node
    found: Contradiction

    @property
    def reason(self) -> str:
        """It quotes neither node, so it can be stored anywhere."""
        return "opposite directives" if self.found.is_opposite else "a changed value"

    @property
    def loser(self) -> Node | None:
        """By protection, then origin, then recency. None if only the user can say."""
        if not self.found.is_plain:
            return None
        if rank(self.new) < rank(self.old):
            # The user has spoken against their own rule. That is not for us to drop.
            return None if self.new.is_approved else self.new
        return None if self.old.is_protected and self.old.immutable else self.old

    @property
    def suspect(self) -> Node | None:
        """The one that waits for the user. What nobody approved cannot hold up what they said.

        None if they said both: then both stay in force until they choose.
        """
        if self.new.is_approved and self.old.is_approved and not self.old.immutable:
            return None
        is_weaker = not self.old.is_approved and rank(self.old) < rank(self.new)
        return self.old if is_weaker else self.new

    def other(self, node: Node) -> Node:
        return self.old if node.id == self.new.id else self.new


class Rank(NamedTuple):
    is_protected: bool
    trust: int


def rank(node: Node) -> Rank:
    return Rank(node.is_protected, trust("user" if node.is_approved else node.origin))


def is_undecided(sides: Sequence[Node]) -> bool:
    """Whether one of a conflict's nodes waits, or both are in force until the user chooses."""
    active = {side.id for side in sides if side.is_active}
    return any(
        side.status == "draft" or (side.is_active and active.intersection(side.contradicts))
        for side in sides
    )


def conflicts_of(
    node: Node, planned: PlannedVault, similarity: Similarity, accepted: Container[Pair]
) -> Iterator[Conflict]:
    """`node` counts as the later one unless its date says otherwise."""
    if node.is_record:
        return
    for other in (*planned.neighbours(node), *planned.across_scopes(node)):
        new, old = (node, other) if node.updated >= other.updated else (other, node)
        is_known = node.is_active and (old.id in new.contradicts or new.id in old.contradicts)
        if is_known or frozenset((node.id, other.id)) in accepted:
            continue
        found = contradiction(new.text, old.text, similarity)
        # Nobody could settle a doubt between two pages of the web.
        if found and (found.is_plain or {new.origin, old.origin} != {"external"}):
            # A narrower node may be a true exception, which only the user can say.
            is_plain = found.is_plain and node.scope == other.scope
            yield Conflict(new, old, found._replace(is_plain=is_plain))


def find_conflicts(workspace: Workspace, nodes: Iterable[Node]) -> list[Conflict]:
    """Among active nodes, oldest first. Files that were dropped in by hand met no check."""
    similarity, accepted = Meaning(workspace).similarity, Inbox(workspace).accepted()
    planned = PlannedVault()
    conflicts = []
    for node in sorted((node for node in nodes if node.is_active), key=lambda node: node.updated):
        for new, old, found in conflicts_of(node, planned, similarity, accepted):
            is_tie = new.updated == old.updated and rank(new) == rank(old)
            conflicts.append(
                Conflict(new, old, found._replace(is_plain=False) if is_tie else found)
            )
        planned.put(node)
    return conflicts
