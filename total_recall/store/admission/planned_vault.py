"""The vault as it will be once a plan is committed, arranged for finding a node's like."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable

from total_recall.core import limits
from total_recall.core.text.sameness import normal_form
from total_recall.core.text.words import content_words, overlaps
from total_recall.store.vault.node import Node, Scope

_VISITED = 400
# Of the words of the shorter of two nodes.
_LEAST_OVERLAP = 0.25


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
